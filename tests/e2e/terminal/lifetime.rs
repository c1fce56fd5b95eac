//! However nur ends or pauses, the terminal is given back.

use nur_testkit::wait_until;

use super::*;

#[test]
fn the_terminal_is_restored_after_every_kind_of_exit() {
    type Ending = fn(&Terminal);
    let endings: [(Ending, u32); 5] = [
        (|terminal| _ = terminal.submit("/exit"), 0),
        (|terminal| _ = terminal.send(&ctrl('d')), 0),
        (|terminal| _ = terminal.send(&ctrl('c')).wait_for("again to quit").send(&ctrl('c')), 0),
        (|terminal| terminal.signal(libc::SIGINT), 130),
        (|terminal| terminal.send(&ctrl('o')).wait_for("Transcript").signal(libc::SIGTERM), 143),
    ];
    for (end, code) in endings {
        let test = context();
        let mut terminal = ready(&test, &[]);
        assert!(!terminal.is_restored());

        end(&terminal);

        assert_eq!(terminal.wait(), code);
        assert!(
            terminal.is_restored() && !terminal.screen().contains("Ask anything"),
            "{}",
            terminal.screen()
        );
    }
}

#[test]
fn closing_the_terminal_saves_the_session_and_ends_its_children() {
    let test = context();
    test.sh("mkfifo held");
    test.script([Reply::bash("exec 3> held; echo wait''ing; sleep 300"), Reply::text("Back")]);
    let mut terminal = ready(&test, &["--mode", "yolo"]);
    let held = test.path("held");
    let reader = std::thread::spawn(move || fs::read(held));
    terminal.submit("a long job").wait_for("waiting");

    terminal.hang_up();

    assert_eq!(terminal.wait(), 129);
    wait_until("the command to let go of its pipe", || reader.is_finished());
    test.run(&["-c", "-p", "go on"]).success();
    assert!(test.last_request().contains("a long job"));
}

#[test]
fn ctrl_z_gives_the_shell_a_usable_terminal_and_keeps_the_draft() {
    let test = context();
    let terminal = in_shell(&test, r#"set -m; "$0"; echo paused; read line; fg"#);
    terminal.wait_for("Ask anything").send("my draft").wait_for("› my draft");

    terminal.send(&ctrl('z')).wait_for("paused");
    assert!(terminal.is_restored());

    terminal.send(ENTER).wait_for("› my draft").send("!").wait_for("› my draft!");
}

#[test]
fn quitting_names_the_command_that_resumes_and_resuming_shows_the_conversation() {
    let test = context();
    test.script([Reply::bash("echo pong"), Reply::text("Bye")]);
    let mut terminal = ready(&test, &["-y"]);
    terminal.submit("ping it").wait_for_done("Bye").send(&ctrl('d'));
    terminal.wait();

    let screen = terminal.screen();
    let id = screen.split_once("Resume with nur -r ").expect(&screen).1;

    ready(&test, &["-r", id]).wait_for("› ping it").wait_for("│ pong").wait_for("Bye");
}

#[test]
fn resuming_says_when_the_session_was_in_another_mode_and_copying_says_so() {
    let test = context();
    test.script([Reply::text("A plan.")]);
    test.run(&["-p", "think", "--mode", "plan"]).success();
    ready(&test, &["-c"]).wait_for("/mode plan goes back").submit("/copy").wait_for("Copied");
}
