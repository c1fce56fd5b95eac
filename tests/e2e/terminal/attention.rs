//! What reaches a person who is elsewhere: the title, notifications, and the clipboard.

use nur_testkit::wait_until;

use super::*;

const UNFOCUSED: &str = "\x1b[O";
const FOCUSED: &str = "\x1b[I";

/// The text of each operating system command of this number that nur has sent.
fn sent(terminal: &Terminal, number: u8) -> Vec<String> {
    let output = terminal.output();
    let start = format!("\x1b]{number};");
    output.split(&start).skip(1).filter_map(|rest| Some(rest.split_once('\x07')?.0.to_owned())).collect()
}

#[test]
fn the_title_follows_the_session_and_is_given_back() {
    let test = context();
    test.script([waiting_command(), Reply::text("Bye"), Reply::error(400, "Retired.")]);
    test.config("[permissions]\nask = ['bash:sleep *']");
    let mut terminal = ready(&test, &[]);
    let title_is =
        |title: &str| wait_until(title, || sent(&terminal, 2).last().is_some_and(|last| last == title));

    title_is("app · nur");
    terminal.submit("go");
    title_is("needs you · app · nur");
    terminal.wait_for("Run this command?").send("y");
    title_is("working · app · nur");
    test.write("go", "");
    title_is("done · app · nur");
    terminal.submit("again");
    title_is("failed · app · nur");

    terminal.send(&ctrl('d'));
    terminal.wait();
    assert!(terminal.output().contains("\x1b]2;\x07\x1b[23;2t"));
}

#[test]
fn only_a_person_who_is_elsewhere_is_notified() {
    let test = context();
    test.script([
        Reply::text("Seen"),
        waiting_command(),
        Reply::bash("git push"),
        Reply::text("All \x07green"),
    ]);
    test.config("[permissions]\nask = ['bash:git push']");
    let terminal = ready(&test, &["-y"]);

    terminal.send(FOCUSED).submit("one").wait_for_done("Seen").submit("two").wait_for("waiting");
    terminal.send(UNFOCUSED).send("x").wait_for("› x");
    test.write("go", "");
    terminal.wait_for("Run this command?").send("y").wait_for("green");

    let expected = ["nur: needs approval for bash: git push".into(), "nur: done. All ␇green".into()];
    wait_until("the two notifications", || sent(&terminal, 9).ends_with(&expected));
}

#[test]
fn a_wait_for_the_provider_is_one_line_that_goes_when_it_ends() {
    let test = context();
    let busy = |seconds| Reply::error(429, "Slow down").header("retry-after", seconds);
    test.script([busy("0"), busy("0"), busy("50")]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("attempt 4").wait_for("left · ");
    assert_eq!(terminal.history().matches("Retrying").count(), 1, "{}", terminal.history());

    terminal.send(ESC).wait_for_done("Interrupted");
    assert!(!terminal.history().contains("Retrying"));
}

#[test]
fn copy_uses_the_terminal_and_the_systems_clipboard_program() {
    let test = context();
    test.write("bin/pbcopy", "#!/bin/sh\ncat > copied\n");
    test.sh("chmod +x bin/pbcopy");
    let path = format!("{}:/usr/bin:/bin", test.path("bin").display());
    let test = test.env("PATH", path);
    test.script([Reply::text("hé $(x)")]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for_done("hé").submit("/copy").wait_for("Copied to the clipboard.");

    assert_eq!(test.read("copied"), "hé $(x)");
    assert_eq!(sent(&terminal, 52), ["c;aMOpICQoeCk="]);
}
