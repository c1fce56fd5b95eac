use std::{
    fs::{File, OpenOptions},
    io::Read,
    os::unix::fs::OpenOptionsExt,
};

use nur_testkit::{Context, Reply, wait_until};
use serde_json::json;

use super::{assert_has, result, results};

/// Leaves its parent and its process group, where the system lets nur follow it.
const DETACH: &str = if cfg!(target_os = "linux") { "setsid -f" } else { "" };

/// A named pipe in the project. Its end of file says that every process which opened it is gone,
/// which process ids cannot say from inside a sandbox.
struct Lifeline(File);

impl Lifeline {
    fn new(test: &Context) -> Self {
        test.sh("mkfifo line");
        Self(OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(test.path("line")).unwrap())
    }

    fn is_held(&self) -> bool {
        !matches!((&self.0).read(&mut [0; 64]), Ok(0))
    }
}

fn job(action: &str, input: &str) -> Reply {
    Reply::call("job", json!({"id": "1", "action": action, "input": input}))
}

fn background(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "background": true}))
}

#[test]
fn nothing_waits_for_a_pager_an_editor_or_input() {
    let test = Context::new().git().env("PAGER", "less").env("GIT_PAGER", "less").env("EDITOR", "vi");
    let [log, rest] = results(
        &test,
        [
            Reply::bash(
                "seq 500 > f; git add f; git -c user.name=a -c user.email=a@b commit -qm m; git -p show",
            ),
            Reply::bash("cat; echo $PAGER $GIT_PAGER $EDITOR; (: </dev/tty) 2>/dev/null || echo no terminal"),
        ],
    );
    assert_has(&log, "+500");
    assert_eq!(rest, "cat cat false\nno terminal\n");
}

#[test]
fn secrets_are_kept_from_commands() {
    let test = Context::new().env("my_api_key", "abc").env("DB_PASS", "abc").env("PLAIN", "kept");
    test.config("[shell_environment]\nexclude_patterns = ['db_*']\nset_vars = { MINE = 'set' }\n");
    let [said] =
        results(&test, [Reply::bash("echo ${my_api_key-no} ${NUR_API_KEY-no} ${DB_PASS-no} $PLAIN $MINE")]);
    assert_eq!(said, "no no no kept set\n");
}

#[test]
fn the_directory_and_exports_carry_over_but_traps_and_options_do_not() {
    let test = Context::new();
    let [_, there, _, gone, back] = results(
        &test,
        [
            "mkdir 'a b' && cd 'a b'; export X=1; trap 'echo bye' EXIT; set -e",
            "basename \"$PWD\"; echo ${X-unset} >&2; false; exit 7",
            "rmdir \"$PWD\"",
            "touch stray",
            "ls -A",
        ]
        .map(Reply::bash),
    );
    assert!(there.starts_with("a b\n1\n[exit code 7]\n[The shell is in "), "{there}");
    assert_has(&gone, "directory is gone");
    assert_eq!(back, "[exit code 0, no output]");
}

#[test]
fn commands_arrive_exactly_whatever_they_hold() {
    let body = "a\\b $x `y` 'z' 語\n".repeat(8_000);
    let test = Context::new();
    let [_, syntax, missing] = results(
        &test,
        [&format!("cat > f <<'END'\n{body}END"), "echo 'open", "\nno-such-program"].map(Reply::bash),
    );
    assert!(test.read("f") == body);
    // The code is 2, but 1 in the bash of macOS.
    assert_has(&syntax, "unexpected EOF");
    assert!(!syntax.contains("exit code 0"), "{syntax}");
    assert_has(&missing, "no-such-program: command not found\n[exit code 127]");
}

#[test]
fn a_background_child_does_not_hold_up_the_call_and_ends_with_nur() {
    let test = Context::new();
    let line = Lifeline::new(&test);
    let [plain, detached] = results(
        &test,
        ["sleep 300 & echo ok", &format!("exec 3>line; {DETACH} sleep 300 & echo ok")].map(Reply::bash),
    );
    assert_eq!(plain, "ok\n[Still running in the background as job 1.]");
    assert!(detached.starts_with("ok\n"));
    assert!(!line.is_held());
}

#[test]
fn a_timeout_kills_the_whole_tree_and_keeps_the_output() {
    let test = Context::new();
    let line = Lifeline::new(&test);
    let command =
        format!("exec 3>line; {DETACH} sh -c 'trap \"\" TERM; while :; do echo tick; sleep 0.1; done' | cat");
    test.respond(move |request| match request.results().len() {
        0 => Reply::call("bash", json!({"command": command, "timeout_ms": 2000})),
        _ => Reply::text(if line.is_held() { "survived" } else { "gone" }),
    });
    test.run(&["-p", "go", "-y"]).success().says("gone");
    let said = test.last_request().last_result();
    assert!(said.starts_with("tick\n") && said.contains("timed out"), "{said}");
}

#[test]
fn an_interrupt_kills_the_command() {
    let test = Context::new();
    let line = Lifeline::new(&test);
    test.script([Reply::bash("sleep 300 3>line")]);
    let running = test.spawn(&["-p", "go", "-y"]);
    wait_until("the command to start", || line.is_held());
    running.interrupt();
    running.wait().exits(130);
    assert!(!line.is_held());
}

#[test]
fn a_job_that_prints_for_ever_fills_no_disk_and_dies_when_nur_is_killed() {
    let test = Context::new();
    let line = Lifeline::new(&test);
    let flood = format!("exec 3>line; yes | head -c 30000000; touch flooded; {DETACH} yes");
    test.script([background(&flood), job("wait", "")]);
    let running = test.spawn(&["-p", "go", "-y"]);
    wait_until("the flood", || test.exists("flooded"));
    running.kill();
    wait_until("the job to die", || !line.is_held());
    assert_eq!(test.sh("find ~ -size +4096k").trim(), "");
}

#[test]
fn wide_characters_and_random_bytes_are_cut_safely() {
    let test = Context::new();
    test.config("tool_result_max_chars = 1001\n");
    let mut random = fastrand::Rng::with_seed(1);
    test.write("noise", std::iter::repeat_with(|| random.u8(..)).take(100_000).collect::<Vec<_>>());
    test.write("wide", "語🙂é".repeat(5_000));
    let [noise, wide @ ..] = results(&test, ["cat noise", "cat wide", "printf x; cat wide"].map(Reply::bash));
    assert_has(&noise, "Truncated");
    assert!(wide.iter().all(|text| text.chars().count() <= 1001 && !text.contains('\u{fffd}')));
}

#[test]
fn a_job_is_written_to_read_and_waited_for_without_polling() {
    let test = Context::new();
    let [said @ .., unknown] = results(
        &test,
        [
            background("read name; echo hello $name; cat; sleep 0.3; exit 3"),
            job("write", "nur"),
            job("write", ""),
            job("wait", ""),
            Reply::call("job", json!({"id": 9, "action": "read"})),
        ],
    );
    assert_eq!(said.concat().matches("hello nur\n").count(), 1, "{said:?}");
    assert_has(&said[3], "[Job 1 has ended: exit code 3.]");
    assert_has(&unknown, "1 (exit code 3): read name");
}

#[test]
fn stopping_a_job_reports_it() {
    let [_, stopped] = results(&Context::new(), [background("sleep 300"), job("stop", "")]);
    assert_eq!(stopped, "[Job 1 has ended: stopped.]");
}

#[test]
fn a_failing_commit_hook_is_shown_to_the_model() {
    let test = Context::new().git();
    test.sh("mkdir -p .git/hooks; printf '#!/bin/sh\\necho no tabs >&2; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/*");
    let commit = "git -c user.name=a -c user.email=a@b commit --allow-empty -m m";
    assert_eq!(result(&test, "bash", json!({"command": commit})), "no tabs\n[exit code 1]");
}

#[test]
fn output_streams_while_the_command_runs() {
    let test = Context::new();
    test.script([
        Reply::bash("echo $((6 * 7))nd; until [ -e go ]; do sleep 0.05; done"),
        Reply::text("done"),
    ]);
    let running = test.spawn(&["-p", "go", "-y", "--output", "ndjson"]);
    wait_until("live output", || running.stdout().contains("42nd"));
    test.write("go", "");
    running.wait().success();
}

#[test]
fn commands_that_only_read_run_side_by_side_and_others_in_turn() {
    let test = Context::new();
    test.sh("mkdir d; mkfifo first second");
    let reply = ["cat second", "cd d", "basename $PWD"]
        .into_iter()
        .fold(Reply::bash("cat first"), |reply, command| reply.and_call("bash", json!({"command": command})));
    test.script([reply, Reply::text("done")]);
    let running = test.spawn(&["-p", "go", "-y"]);
    for name in ["second", "first"] {
        let open = || OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(test.path(name));
        wait_until("a reader", || open().is_ok());
    }
    running.wait().success();
    assert_eq!(test.last_request().last_result(), "d\n");
}

#[test]
fn a_command_sent_as_a_list_keeps_its_words_apart() {
    let said = result(&Context::new(), "bash", json!({"command": ["printf", "%s|", "a b", "$HOME"]}));
    assert_eq!(said, "a b|$HOME|");
}

#[cfg(target_os = "linux")]
#[test]
fn a_project_that_the_sandbox_cannot_name_is_refused_before_any_request() {
    use std::os::unix::ffi::OsStrExt;

    let test = Context::new();
    let project = test.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&project).unwrap();
    let output = test.command(&["-p", "go", "-y"]).current_dir(project).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), "not UTF-8");
    assert!(test.requests().is_empty());
}
