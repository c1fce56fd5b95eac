//! The commands that open a list, and `/help`.

use super::*;

#[test]
fn esc_twice_opens_the_rewind_list() {
    let test = context();
    test.script([Reply::text("Bye")]);
    let terminal = ready(&test, &[]);
    terminal.submit("fix the sum").wait_for_done("Bye");

    terminal.send(ESC).wait_for("esc again to rewind").send(ESC);

    terminal.wait_for("1  fix the sum");
}

#[test]
fn mode_is_a_picker_that_starts_on_the_present_mode() {
    let test = context();
    let terminal = ready(&test, &[]);

    terminal.submit("/mode").wait_for("esc to cancel");
    assert!(terminal.screen().lines().any(|row| row.starts_with('❯') && row.contains("manual")));

    terminal.choose("on-failure").wait_for_done("on-failure · mock");
}

#[test]
fn help_names_every_command_in_one_small_window() {
    let test = context();
    let terminal = ready(&test, &[]);

    let screen = terminal.submit("/help").wait_for_done("/undo").screen();

    let reference = include_str!("../../../docs/commands.md");
    let names = reference.lines().filter_map(|row| row.strip_prefix("| `/")?.split([' ', '`']).next());
    for name in names {
        assert!(screen.contains(&format!("/{name}")), "/{name} is not in view:\n{screen}");
    }
    assert!(screen.contains("› /help"), "{screen}");
    terminal.submit("/help rewind").wait_for_done("Go back to before an earlier prompt");
}

#[test]
fn resume_lists_this_projects_sessions_first() {
    let mut test = context();
    test.script([Reply::text("One"), Reply::text("Two")]);
    test.run(&["-p", "older, from here"]).success();
    let here = std::mem::replace(&mut test.project, test.home.join("other"));
    test.write("README", "");
    test.run(&["-p", "newer, from elsewhere"]).success();
    test.project = here;

    let terminal = ready(&test, &[]);

    assert!(!terminal.submit("/resume").wait_for("❯ 1  older, from here").screen().contains("elsewhere"));
    terminal.choose("Other projects").choose("newer, from elsewhere").wait_for_done("Two");
}
