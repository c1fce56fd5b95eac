//! What is written to the terminal, and what never is.

use std::time::Duration;

use nur_testkit::vt100::Color;

use super::*;

fn numbered(lines: usize) -> String {
    (1..=lines).map(|n| format!("row {n} ends\n")).collect()
}

#[test]
fn a_reply_taller_than_the_window_is_written_once() {
    let test = context();
    test.script([Reply::text(numbered(100)).deltas(300).pace(Duration::from_millis(1))]);
    let terminal = ready(&test, &[]);

    terminal.submit("count").wait_for_done("row 100 ends");

    assert!(terminal.history().contains(&numbered(100)), "{}", terminal.history());
    assert_eq!(terminal.history().matches(" ends").count(), 100);
    let output = terminal.output();
    assert!((1..=100).all(|n| output.matches(&format!("row {n} ends\r\n")).count() <= 2));
    let ups = output.split("\x1b[").filter_map(|rest| rest.split_once('A')?.0.parse::<u16>().ok());
    assert!(ups.max().unwrap() < 23, "the live area is smaller than the screen");
    assert!(!output.contains("\x1b[2J") && !output.contains("\x1b[?1049h"));
}

#[test]
fn a_resize_keeps_what_the_shell_printed_earlier() {
    let test = context();
    test.script([Reply::text(numbered(40))]);
    let terminal = in_shell(&test, r#"printf "from the shell"; exec "$0""#);
    terminal.submit("count").wait_for_done("row 40 ends");

    for (columns, rows) in [(40, 12), (120, 40)] {
        terminal.resize(columns, rows);
        let rule = "─".repeat(columns.into());
        terminal
            .wait_until("a rule of the new width", |screen| screen.rows(0, columns).any(|row| row == rule));
    }

    let history = terminal.history();
    assert!(history.starts_with("from the shell") && history.contains(&numbered(40)), "{history}");
    assert_eq!(history.matches("Ask anything").count(), 1);
    assert!(!terminal.output().contains("\x1b[3J"));
}

#[test]
fn a_key_costs_the_same_after_thousands_of_rows_and_idling_writes_nothing() {
    let test = context();
    test.script([Reply::text("short"), Reply::text(numbered(3_000))]);
    let terminal = ready(&test, &[]);
    let cost_of_a_key = || {
        terminal.send("x").wait_for("› x");
        let before = terminal.output().len();
        // Long enough for a spinner or a blink to show itself.
        std::thread::sleep(Duration::from_millis(250));
        assert_eq!(terminal.output().len(), before);
        terminal.send("y").wait_for("› xy");
        let cost = terminal.output().len() - before;
        terminal.send(&ctrl('u'));
        cost
    };

    terminal.submit("one").wait_for_done("short");
    let early = cost_of_a_key();
    terminal.submit("two").wait_for_done("row 3000 ends");

    assert_eq!(cost_of_a_key(), early);
    assert!(early < 100, "{early} bytes");
}

#[test]
fn a_command_wider_than_the_window_copies_as_one_line() {
    let command = format!("touch {}", ["some-long-file-name"; 8].join(" "));
    let test = context();
    test.script([
        Reply::bash(&command),
        Reply::text(format!("```sh\n{command}\n```\nOr `{command}`\n\nBye")),
    ]);
    let terminal = ready(&test, &[]);
    let copies = || terminal.history().lines().filter(|line| *line == command).count();

    terminal.submit("go").wait_for("Run this command?");
    assert_eq!(copies(), 1, "{}", terminal.history());
    terminal.send("y").wait_for_done("Bye");

    assert_eq!(copies(), 2, "{}", terminal.history());
    assert!(terminal.history().contains(&format!("Run {command}")));
}

#[test]
fn control_sequences_from_a_reply_a_file_or_a_command_stay_text() {
    const SEQUENCES: [&str; 5] = ["\x1b]0;title\x07", "\x1b]52;c;aGk=\x07", "\x1b[9;9H", "\u{9b}2J", "\x1bc"];
    let all = SEQUENCES.concat();
    let test = context();
    test.write("odd.txt", format!("{all}\n"));
    test.script([
        Reply::bash("cat odd.txt"),
        Reply::call("write_file", serde_json::json!({ "path": format!("new{all}"), "content": all })),
        Reply::text(format!("{all} &#27;c\n```sh\n{all}\n```\n|{all}|\n|-|\n\nBye")).reasoning(&all),
    ]);
    let terminal = ready(&test, &["-y"]);

    terminal.submit("go").wait_for_done("Bye");
    terminal.send(&ctrl('o')).wait_for("Transcript");

    assert!(terminal.screen().contains("␛]0;title␇"));
    for sequence in SEQUENCES {
        assert!(!terminal.output().contains(sequence), "{sequence:?} reached the terminal");
    }
}

#[test]
fn code_is_coloured_from_the_palette_unless_no_color_is_set() {
    for (no_color, keyword) in [("", Color::Idx(5)), ("1", Color::Default)] {
        let test = context().env("NO_COLOR", no_color);
        test.script([Reply::text("```rust\nreturn 1;\n```\nBye")]);
        let terminal = ready(&test, &[]);

        terminal.submit("go").wait_for_done("Bye").wait_until("the keyword's colour", |screen| {
            let row = screen.rows(0, 80).position(|row| row == "return 1;").unwrap();
            screen.cell(row as u16, 0).unwrap().fgcolor() == keyword
        });

        let coloured = (30..38).any(|code| terminal.output().contains(&format!("{code}m")));
        assert_eq!(coloured, no_color.is_empty());
    }
}

#[test]
fn a_diff_is_coloured_by_syntax_and_by_word_in_its_question_and_afterwards() {
    let test = context();
    test.write("a.rs", "return one + 1;\n");
    let edit = serde_json::json!({ "path": "a.rs", "old_string": "one", "new_string": "two" });
    test.script([Reply::call("edit_file", edit), Reply::text("Bye")]);
    let terminal = ready(&test, &[]);
    let is_coloured = |screen: &nur_testkit::vt100::Screen| {
        screen.rows(0, 80).position(|row| row == "  1 + return two + 1;").is_some_and(|row| {
            let cell = |column| screen.cell(row as u16, column).unwrap();
            cell(6).fgcolor() == Color::Idx(5) && !cell(6).inverse() && cell(13).inverse()
        })
    };

    terminal.submit("go").wait_for("Make this change?").wait_until("colours in the question", is_coloured);

    terminal.send("y").wait_for_done("Bye").wait_until("colours in the scrollback", is_coloured);
}

#[test]
fn ctrl_o_pages_what_a_card_folded_away() {
    let test = context();
    test.script([Reply::bash("seq 1000 1100"), Reply::text("Bye")]);
    let terminal = ready(&test, &["-y"]);
    terminal.submit("go").wait_for_done("Bye");
    let before = terminal.history();
    assert!(!before.contains("1050"));

    terminal.send(&ctrl('o')).wait_for("Transcript").send("/1050\r").wait_for("│ 1051");
    terminal.send("q").wait_for("Ask anything");

    assert_eq!(terminal.history(), before);
}

#[test]
fn the_footer_follows_the_branch_and_the_jobs() {
    let test = context();
    test.sh("git init -q -b first");
    let job = serde_json::json!({ "command": "until [ -e go ]; do sleep 0.02; done", "background": true });
    test.script([Reply::bash("git checkout -q -b second").and_call("bash", job), Reply::text("Bye")]);
    let terminal = ready(&test, &["-y"]);

    terminal.wait_for("· first").submit("go").wait_for_done("Bye").wait_for("· 1 job · second");
    test.write("go", "");

    terminal.wait_for("mock · second");
}
