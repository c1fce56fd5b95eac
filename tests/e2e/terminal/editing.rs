//! The editor, and the keys around it.

use super::*;

#[test]
fn a_paste_is_one_draft_whether_or_not_the_terminal_marks_it() {
    let lines = "first\r\tsecond\rthird\r";
    for keys in [paste(lines), lines.into(), lines.replace('\r', "\r\n")] {
        let test = context();
        test.script([Reply::text("Bye")]);
        let terminal = ready(&test, &[]);

        terminal.send(&keys).wait_for("› first\n      second\n  third");
        assert!(test.requests().is_empty());
        terminal.send(ENTER).wait_for_done("Bye");

        assert!(test.last_request().contains("first\n\tsecond\nthird"));
    }
}

#[test]
fn a_long_paste_is_folded_and_sent_whole() {
    let text: String = (0..2_000).map(|n| format!("line {n}\n")).collect();
    let test = context();
    test.script([Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.send(&paste(&text)).wait_for("[Paste 1: 2000 lines]").send(ENTER).wait_for_done("Bye");

    assert!(test.last_request().contains(text.trim_end()));
}

#[test]
fn tab_opens_a_folded_paste_for_editing() {
    let text: String = (1..=40).map(|n| format!("line {n}\n")).collect();
    let test = context();
    test.script([Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.send(&paste(&text)).wait_for("tab opens the paste").send("\t").wait_for("line 40");
    terminal.send("\x7f\x7fX").wait_for("line 4X").send(ENTER).wait_for_done("Bye");

    assert!(
        test.last_request().contains("line 1\nline 2\n") && test.last_request().contains("line 39\nline 4X")
    );
}

#[test]
fn vim_keys_edit_the_draft_and_esc_still_interrupts() {
    let test = context();
    test.config("editor_mode = 'vim'");
    test.script([Reply::text("Half a reply").stall()]);
    let terminal = ready(&test, &[]);

    terminal.send("fix the tests").wait_for("› fix the tests").send(ESC).wait_for("NORMAL");
    terminal
        .send("0cwrun")
        .wait_for("› run the tests")
        .send(ENTER)
        .wait_for("Half a reply")
        .wait_for("INSERT");

    assert!(test.last_request().contains("run the tests"));
    terminal.send(ESC).wait_for("Interrupted");
}

#[test]
fn a_mention_is_completed_and_attached_inside_japanese_text() {
    let test = context();
    test.write("notes.md", "the notes");
    test.write("設計.md", "the design");
    test.script([Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.send("まず@nts").wait_for("❯ notes.md").send("\t").wait_for("まず@notes.md");
    terminal.send("と@設計.mdを読んで").wait_for("読んで").send(ENTER).wait_for_done("Bye");

    assert!(test.last_request().contains("the notes") && test.last_request().contains("the design"));
}

#[test]
fn the_real_cursor_sits_at_the_caret_among_wide_characters() {
    let test = context();
    let terminal = ready(&test, &[]);
    let at = |column| move |screen: &nur_testkit::vt100::Screen| screen.cursor_position().1 == column;

    terminal.send("한국어").wait_until("three wide characters", at(8));
    terminal.send("\x1b[D").wait_until("one step back", at(6));

    assert!(terminal.with_screen(|screen| {
        let (row, column) = screen.cursor_position();
        !screen.hide_cursor() && screen.cell(row, column).unwrap().contents() == "어"
    }));
}

#[test]
fn earlier_prompts_come_back_with_up_and_ctrl_r_in_the_next_run() {
    let test = context();
    test.script([Reply::text("One"), Reply::text("Two")]);
    let mut first = ready(&test, &[]);
    first.submit("paint the fence").wait_for_done("One").submit("mow the lawn").wait_for_done("Two");
    first.send(&ctrl('d'));
    first.wait();

    let terminal = ready(&test, &[]);
    terminal.send("unsent").wait_for("› unsent");
    terminal.send(UP).wait_for("› mow the lawn").send(DOWN).wait_for("› unsent");
    terminal.send(&ctrl('r')).send("FENCE").wait_for("❯ paint the fence");
    terminal.send(ENTER).wait_for("› paint the fence");
}

#[test]
fn a_mention_is_completed_loosely_and_attached() {
    let test = context();
    test.write("src/my parser.rs", "the parser's source");
    test.write("target/my parser.rs", "");
    test.write(".gitignore", "target\n");
    test.script([Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.send("read @prsr").wait_for("❯ src/my parser.rs");
    assert!(!terminal.screen().contains("target"));
    terminal.send("\t").wait_for("read @\"src/my parser.rs\"").send(ENTER).wait_for_done("Bye");

    assert!(test.last_request().contains("the parser's source"));
}

#[test]
fn enter_keeps_the_typed_name_of_a_file_that_is_not_offered() {
    let test = context();
    test.write(".gitignore", "out.log\n");
    test.write("out.log", "the ignored log");
    test.write("out.logic", "");
    test.script([Reply::text("Bye")]);

    ready(&test, &[]).send("@out.log").wait_for("❯ out.logic").send(ENTER).wait_for_done("Bye");

    assert!(test.last_request().contains("the ignored log"));
}

#[test]
fn enter_completes_half_a_command_and_runs_a_whole_one() {
    let test = context();
    let mut terminal = ready(&test, &[]);

    terminal.send("/hel").wait_for("❯ /help").send(ENTER).wait_for("› /help");
    terminal.send(&ctrl('u')).submit("/exit");

    assert_eq!(terminal.wait(), 0);
}

#[test]
fn an_image_dropped_on_the_window_is_attached() {
    let test = context();
    let path = test.write("a shot.png", nur_testkit::PNG);
    test.script([Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    terminal.send(&paste(&format!("'{}' ", path.display()))).wait_for("[Image 1: a shot.png]");
    terminal.send(ENTER).wait_for_done("Bye");

    assert!(test.last_request().raw.contains("data:image/png;base64,"));
}

#[test]
fn ctrl_g_edits_the_draft_in_the_users_editor() {
    let test = context().env("EDITOR", "sh edit.sh");
    test.write("edit.sh", "echo editing; read word; printf ' %s\\r\\n' \"$word\" >> \"$1\"");
    let terminal = ready(&test, &[]);

    terminal.send("rough").wait_for("› rough").send(&ctrl('g')).wait_for("editing");

    terminal.send("draft\r").wait_for("› rough draft");
}

#[test]
fn shift_tab_cycles_the_everyday_modes() {
    let test = context();
    test.script([Reply::bash("touch made"), Reply::text("Bye")]);
    let terminal = ready(&test, &[]);

    for mode in ["accept-edits ·", "auto ·", "plan ·", "manual ·", "accept-edits ·", "auto ·"] {
        terminal.send(SHIFT_TAB).wait_for(mode);
    }

    terminal.submit("go").wait_for_done("Bye");
    assert!(test.exists("made"));
}

#[test]
fn the_output_of_ones_own_command_is_not_folded() {
    let test = context();

    ready(&test, &[]).submit("!seq 101 115").wait_for_done("\n108\n");
}

#[test]
fn passing_through_auto_on_the_way_to_plan_does_not_make_it_the_default() {
    let test = context();
    test.script([Reply::call("submit_plan", serde_json::json!({ "plan": "Do it" }))]);
    let terminal = ready(&test, &[]);

    terminal.send(&SHIFT_TAB.repeat(3)).wait_for("plan ·").submit("go");

    terminal.wait_for("❯ 1  Yes, in manual mode");
}

#[test]
fn typing_during_a_turn_steers_it_at_the_next_step() {
    let test = context();
    test.script([waiting_command(), Reply::text("Bye")]);
    let terminal = ready(&test, &["-y"]);

    terminal.submit("go").wait_for("waiting").submit("use tabs").wait_for("next: use tabs");
    test.write("go", "");

    terminal.wait_for_done("Bye").wait_for("› use tabs");
    assert!(test.last_request().contains("use tabs"));
}

#[test]
fn tab_queues_a_message_for_after_the_turn_and_enter_still_steers() {
    let test = context();
    test.script([waiting_command(), Reply::text("One"), Reply::text("Two")]);
    let terminal = ready(&test, &["-y"]);

    terminal.submit("go").wait_for("waiting").send("then tidy\t").wait_for("after this turn: then tidy");
    terminal.submit("use tabs").wait_for("next: use tabs");
    test.write("go", "");

    terminal.wait_for_done("Two");
    let requests = test.requests();
    assert!(requests[1].contains("use tabs") && !requests[1].contains("then tidy"));
    assert!(requests[2].contains("then tidy") && !terminal.screen().contains("after this turn"));
}

#[test]
fn esc_interrupts_and_gives_back_steering_that_was_not_read() {
    let test = context();
    test.script([Reply::text("Half a reply").stall()]);
    let terminal = ready(&test, &[]);

    terminal.submit("go").wait_for("Half a reply").submit("also this").wait_for("next: also this");
    terminal.send("and later\t").wait_for("after this turn: and later");

    terminal.send(ESC).wait_for("Interrupted").wait_for("› also this\n  and later");
    assert_eq!(test.requests().len(), 1);
}
