//! Jobs, and commands that need a terminal.

use nur_testkit::{Context, Reply};
use serde_json::json;

use super::{assert_has, results};

/// Has the model start a program on a terminal, and answer each prompt once it shows.
fn converse(test: &Context, command: &'static str, script: &'static [(&str, &str)]) -> String {
    let answered = std::sync::atomic::AtomicUsize::new(0);
    test.respond(move |request| {
        let Some(last) = request.results().pop() else {
            return Reply::call("bash", json!({"command": command, "tty": true}));
        };
        let next = answered.load(std::sync::atomic::Ordering::Relaxed);
        match script.get(next) {
            _ if last.contains("has ended") => Reply::text("done"),
            Some((prompt, input)) if last.contains(prompt) => {
                answered.store(next + 1, std::sync::atomic::Ordering::Relaxed);
                Reply::call("job", json!({"id": 1, "action": "write", "input": input}))
            }
            _ => Reply::call("job", json!({"id": 1, "action": "read"})),
        }
    });
    test.run(&["-p", "go", "-y"]).success();
    test.last_request().results().join("\n")
}

#[test]
fn a_program_in_the_sandbox_gets_a_terminal_of_its_own() {
    let command = "tty -s && read -sp 'Password: ' word </dev/tty; echo; read -p \"${#word} letters? \" sure; echo got $sure; exit 3";
    let said = converse(&Context::new(), command, &[("Password:", "hunter2"), ("7 letters?", "yes")]);
    assert!(said.contains("got yes") && said.contains("exit code 3") && !said.contains("hunter2"), "{said}");
}

#[test]
fn what_is_typed_into_a_terminal_is_judged_even_if_keys_disguise_it() {
    let test = Context::new();

    test.config("[permissions]\ndeny = ['bash:rm *']\n");
    let write = |input| Reply::call("job", json!({"id": 1, "action": "write", "input": input}));
    let start = Reply::call("bash", json!({"command": "cat", "tty": true}));
    let [_, plain, disguised] =
        results(&test, [start, write("rm kept<enter>"), write("rx<backspace>m kept")]);
    assert_has(&plain, "denied");
    assert_has(&disguised, "denied");
}

#[test]
fn the_model_hears_once_of_a_job_that_ends() {
    let test = Context::new();
    let job = Reply::call(
        "bash",
        json!({"command": "until [ -e go ]; do sleep 0.02; done; echo out of $((6 * 7)); exit 5", "background": true}),
    );
    test.respond(move |request| match request.results().len() {
        0 => job.clone(),
        _ if request.contains("out of 42") => Reply::text("done"),
        steps => Reply::bash(&format!("touch go; sleep 0.2; echo {steps}")),
    });
    test.run(&["-p", "go", "-y"]).success();
    let notes = test.last_request().user_texts();
    assert_eq!(notes.iter().filter(|note| note.contains("has ended: exit code 5")).count(), 1, "{notes:?}");
}

#[test]
fn ctrl_b_turns_a_running_command_into_a_job() {
    let test = Context::new();
    test.script([Reply::bash("echo $((6 * 7)) so far; sleep 300"), Reply::text("Moving on.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("go").wait_for("42 so far");
    terminal.send("\x02").wait_for_done("Moving on.");
    let said = test.last_request().last_result();
    assert!(said.starts_with("42 so far\n") && said.contains("as job 1"), "{said}");
    terminal.submit("/jobs").wait_for("running");
}

#[test]
fn a_command_of_the_users_has_their_terminal_and_their_editor() {
    let test = Context::new().env("EDITOR", "my-editor");
    test.script([Reply::text("Seen.")]);
    let terminal = test.terminal(&[]);
    terminal
        .submit("!read -p \"$((6 * 7))? \" name; echo hello $name $EDITOR $(stty size | wc -w); sleep 300")
        .wait_for("42?");
    terminal.send("world\r").wait_for("hello world my-editor 2");
    terminal.send("\x03").wait_for("✗");
    terminal.submit("what happened?").wait_for_done("Seen.");
    assert!(test.last_request().contains("hello world my-editor 2"));
}
