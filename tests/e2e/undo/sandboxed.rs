//! What holds because the sandbox sees each write.

use std::{fs, os::unix::fs::PermissionsExt};

use nur_testkit::{Context, Reply, nur_binary, undo_soak, wait_until};
use serde_json::json;

use super::{LINES, UNTIL_GO, prompt, tree, write};
use crate::sandbox::everywhere;

fn job(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command, "background": true }))
}

#[test]
fn ignored_large_and_locked_files_and_writable_directories_come_back_everywhere() {
    everywhere(|setup| {
        let test = Context::new();
        test.config("[sandbox]\nwritable = [\"~/extra\"]");
        test.write("~/extra/notes", LINES);
        test.write(".gitignore", ".env\ndata\n");
        test.sh("echo K=1 > .env; mkdir -p data/in locked; seq 3000000 > data/big; echo x | tee data/in/a locked/b > c");
        let test = test.git();
        let before = tree(&test);
        let script = "rm -r .env data ~/extra/notes; echo y > locked/b; chmod 0 c locked/b locked; git branch -qM renamed";
        test.write("~/script", script);
        test.script([Reply::bash("sh -e ~/script; echo status $?"), Reply::text("Done.")]);
        setup.nur(&test, &["-p", "work", "-y"]).success().says("6 files changed");
        assert!(!test.exists("data") && !test.exists("~/extra/notes"));

        setup.nur(&test, &["undo"]).success();
        assert_eq!((tree(&test), test.read("~/extra/notes")), (before, LINES.into()));
    });
}

#[test]
fn a_file_that_the_user_saves_while_a_command_runs_is_not_the_agents() {
    let test = Context::new();
    test.write("mine.txt", "before");
    test.write("shared.txt", LINES);
    test.script([Reply::bash(&format!("sed -i s/one/1/ shared.txt; {UNTIL_GO}")), Reply::text("Done.")]);
    let run = test.spawn(&["-p", "wait", "-y", "--output", "json"]);
    wait_until("the command", || test.exists("started"));
    test.sh("echo during > mine.txt; echo six >> shared.txt; touch go");
    assert_eq!(run.wait().success().json()["changed_files"], json!(["shared.txt", "started"]));

    let report = test.run(&["undo"]).success().stdout;
    assert!(!report.contains("mine.txt") && !report.contains("while a command ran"), "{report}");
    assert_eq!(
        [test.read("mine.txt"), test.read("shared.txt")],
        ["during\n".into(), format!("{LINES}six\n")]
    );
}

#[test]
fn a_job_is_part_of_its_prompt_and_what_it_changes_later_is_kept_apart() {
    for flags in [&["-y"][..], &["-y", "--sandbox", "off"]] {
        let test = Context::new();
        test.write("early", LINES);
        test.write("late", LINES);
        let signal = test.path("~/go");
        // Even a daemon with no variables is known by its prompt.
        let script = format!(
            "rm early; until [ -e {} ]; do sleep 0.01; done; env -i setsid rm late",
            signal.display()
        );
        test.script([
            job(&script),
            Reply::bash("while [ -e early ]; do sleep 0.01; done"),
            Reply::text("Started."),
        ]);
        let terminal = test.terminal(flags);
        terminal.submit("serve").wait_for_done("Started.");
        fs::write(&signal, "").unwrap();
        wait_until("the job", || !test.exists("late"));

        terminal.submit("/undo");
        if flags.len() > 1 {
            terminal.wait_for("Keep any of these?").send("\r");
        }
        terminal.wait_for_done("Background jobs changed these later");
        assert!(test.exists("early") && !test.exists("late"));
        terminal.submit("/undo").wait_for_done("nothing to undo");
        terminal.submit("/undo --jobs late").wait_for_done("restored late");
        assert_eq!(test.read("late"), LINES);
    }
}

fn unsavable(test: &Context) {
    test.write("precious", LINES);
    let store = test.write("~/.nur/undo/version", "2");
    // A file where the project's records would go, so that nothing can be saved.
    prompt(test, "first", [write("other", "")]);
    test.sh(&format!(
        "cd {}; for d in */; do rm -r $d; touch ${{d%/}}; done",
        store.parent().unwrap().display()
    ));
}

#[test]
fn a_change_that_cannot_be_saved_fails_headless_and_the_model_is_told_why() {
    let test = Context::new();
    unsavable(&test);
    let read = Reply::call("read_file", json!({ "path": "precious" }));
    prompt(&test, "remove", [Reply::bash("touch new; rm precious"), read, write("precious", "")])
        .says("refused");

    let results = test.last_request().results();
    assert!(
        [0, 2].iter().all(|index| results[*index].contains("precious cannot be saved for undo")),
        "{results:?}"
    );
    assert!(test.read("precious") == LINES && test.exists("new"));
}

#[test]
fn a_change_that_cannot_be_saved_waits_on_a_question_and_holds_up_no_other() {
    let test = Context::new();
    unsavable(&test);
    test.script([Reply::bash("rm precious & touch other2; wait"), Reply::text("Removed.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("remove it").wait_for("undo cannot bring back");
    wait_until("the other write", || test.exists("other2"));
    assert!(test.exists("precious"));
    terminal.choose("Go ahead").wait_for_done("Removed.");
    assert!(!test.exists("precious"));
}

#[test]
fn in_a_detached_session_a_change_that_cannot_be_saved_is_parked_and_a_yes_allows_it() {
    let test = Context::new();
    unsavable(&test);
    let remove = || Reply::bash("rm precious");
    test.script([remove(), remove(), Reply::text("Waiting."), remove(), Reply::text("Removed.")]);
    let session = test.detach("remove it", &["-y"]);

    session.wait().exits(5).says("undo cannot bring back");
    assert!(test.last_request().last_result().contains("waiting for the user") && test.exists("precious"));
    session.answer("yes").success();

    assert_eq!(session.wait().success().stdout, "Removed.\n");
    assert!(!test.exists("precious"));
}

#[test]
fn a_command_cannot_hide_a_write_behind_a_mount_of_its_own() {
    let test = Context::new();
    test.write("data/a", LINES);
    test.write("node_modules/.keep", "");
    // System calls, since the `unshare` program needs a writable `/proc`.
    let script = format!(
        "($from, $to) = qw(data node_modules); syscall {}, {}; syscall {}, $from, $to, 0, {}, 0;
        unlink qw(node_modules/a)",
        libc::SYS_unshare,
        libc::CLONE_NEWUSER | libc::CLONE_NEWNS,
        libc::SYS_mount,
        libc::MS_BIND
    );
    test.write("~/script", script + "; print qq(finished)");
    prompt(&test, "work", [Reply::bash("perl ~/script")]);
    assert!(test.last_request().last_result().contains("finished") && test.exists("data/a"));
}

#[test]
fn what_a_hook_formats_after_a_command_is_undone_with_it() {
    let test = Context::new();
    test.write("a.txt", LINES);
    test.write("~/.nur/hooks.toml", "post_tool = \"tr a-z A-Z < a.txt > ../upper; cat ../upper > a.txt\"");
    prompt(&test, "edit", [Reply::bash("echo six >> a.txt")]);
    assert!(test.read("a.txt").ends_with("SIX\n"));
    test.run(&["undo"]).success();
    assert_eq!(test.read("a.txt"), LINES);
}

#[test]
fn writes_through_descriptors_links_and_proc_are_seen() {
    everywhere(|setup| {
        let test = Context::new();
        for name in ["a", "b", "c", "d/e", "f"] {
            fs::set_permissions(test.write(name, LINES), fs::Permissions::from_mode(0o644)).unwrap();
        }
        let before = tree(&test);
        let script = "exec 3< a 4< d; echo x > /dev/fd/3; echo x > /proc/self/fd/4/e; ln -s $PWD $TMPDIR/p; echo x > $TMPDIR/p/b
            perl -e 'truncate q(c), 1; open F, q(<f); chmod 0600, *F'";
        test.write("~/script", script);
        test.script([Reply::bash("sh -e ~/script"), Reply::text("Done.")]);
        let run = setup.nur(&test, &["-p", "work", "-y", "--output", "json"]).success();
        assert_eq!(run.json()["changed_files"], json!(["a", "b", "c", "d/e", "f"]));
        setup.nur(&test, &["undo"]).success();
        assert_eq!(tree(&test), before);
    });
}

#[test]
fn random_destruction_with_kills_and_saves_is_undone() {
    let seeds = std::env::var("UNDO_SOAK_SEEDS").ok().and_then(|range| {
        let (first, last) = range.split_once("..")?;
        Some(first.parse().ok()?..last.parse().ok()?)
    });
    assert!(undo_soak::sequences(&nur_binary(), seeds.unwrap_or(0..6)).commands > 0);
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_prompt_types_into_an_earlier_job_is_part_of_that_prompt() {
    let test = Context::new();
    test.write("data", LINES);
    test.write("log", LINES);
    let typed = "rm data; echo more >&3; echo typed; exit";
    test.script([
        job("exec 3>> log; touch first; exec sh"),
        Reply::text("Started."),
        Reply::call("job", json!({"id": 1, "action": "write", "input": typed})),
        Reply::call("job", json!({"id": 1, "action": "wait"})),
        Reply::text("Typed."),
    ]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("start").wait_for_done("Started.");
    terminal.submit("type").wait_for_done("Typed.");
    assert!(!test.exists("data"));

    terminal.submit("/undo").wait_for_done("restored data");
    assert_eq!([test.read("data"), test.read("log")], [LINES; 2]);
    assert!(test.exists("first"));
}

#[test]
fn what_a_hook_does_to_any_file_of_the_prompt_is_undone_with_it() {
    for (event, flags) in ["PostToolUse", "Stop"]
        .into_iter()
        .flat_map(|event| [(event, &[][..]), (event, &["--sandbox", "off"])])
    {
        let test = Context::new();
        test.write("old", LINES);
        let format = "for f in old new; do if [ -e $f ]; then echo formatted >> $f; fi; done";
        test.write("~/.nur/hooks.toml", format!("[[hooks]]\nevent = '{event}'\ncommand = '{format}'"));
        let write = Reply::call("write_file", json!({"path": "new", "content": LINES}));
        test.script([Reply::bash("echo agent >> old"), write, Reply::text("Done.")]);
        test.run(&[&["-p", "work", "-y"], flags].concat()).success();
        assert!(test.read("new").ends_with("formatted\n"));

        test.run(&["undo"]).success();
        assert!(test.read("old") == LINES && !test.exists("new"), "{event} {flags:?}");
    }
}
