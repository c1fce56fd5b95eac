//! What holds where commands are not observed.

#[cfg(target_os = "linux")]
use std::fs;

use nur_undo::{CallKind, Cause, Error, Gap, Reason, Recorder};

use crate::{Project, Way, snapshot};

#[test]
#[cfg(target_os = "linux")]
fn an_overflow_of_the_event_queue_falls_back_to_a_scan() {
    let limit: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    let project = Project::new(Way::Watched, "echo 1 > late; touch a b");
    let before = project.snapshot();
    project.during(CallKind::Unobserved, || {
        let files = ["a", "b"].map(|name| fs::File::open(project.path(name)).unwrap());
        // Alternating, since the kernel folds an event into its twin.
        for event in 0..=limit {
            files[event % 2].set_modified(std::time::SystemTime::now()).unwrap();
        }
        fs::write(project.path("late"), "2").unwrap();
    });
    project.undo();
    project.assert_is(&before, "");
}

#[test]
fn ignored_files_do_not_crowd_out_the_source_and_what_is_not_saved_is_named() {
    let setup = "echo data > .gitignore; mkdir data src; for n in $(seq 20); do seq $n 9000 > data/$n; done; seq 9000 > src/a";
    let project = Project::with(Way::Scanned, setup, |options| options.max_store_bytes = 1_000_000);
    project.command("true");
    let unsaved = project.recorder.unsaved();
    assert!(!unsaved.is_empty() && unsaved.iter().all(|path| path.starts_with(project.path("data"))));

    project.command(&format!("mv {} moved; rm -r src", unsaved[0].display()));
    let report = project.undo();
    assert!(report.gaps.contains(&Gap::File { path: unsaved[0].clone(), reason: Reason::StoreFull }));
    assert!(project.path("src/a").exists() && project.path("moved").exists());
}

#[test]
fn with_too_many_files_an_ignored_directory_is_left_unsaved_or_else_the_whole_tree() {
    let setup = "mkdir data; for n in 1 2 3 4 5; do seq 9999 > data/$n; done";
    let ignoring = Project::with(Way::Scanned, &format!("{setup}; echo data > .gitignore"), |options| {
        options.max_entries = 4
    });
    ignoring.command("true");
    assert_eq!(ignoring.recorder.unsaved(), [ignoring.path("data")]);

    let project = Project::with(Way::Scanned, setup, |options| options.max_entries = 4);
    assert!(matches!(project.recorder.begin(CallKind::Unobserved), Err(Error::TooManyFiles { .. })));
    assert_eq!(project.recorder.unsaved(), std::slice::from_ref(&project.options.root));
    assert!(project.stored_bytes() < 1000);
    project.write_tool("new", "");
    assert!(project.undo().gaps.contains(&Gap::UnrecordedCommand));
    assert!(!project.path("new").exists());
}

#[test]
fn a_directory_that_is_added_is_recorded_from_the_next_call() {
    let project = Project::new(Way::Watched, "mkdir ../extra; echo 1 > ../extra/f");
    project.command("touch made");
    project.recorder.add_root(&project.path("../extra"));
    project.command("rm ../extra/f");
    project.undo();
    assert_eq!(project.read("../extra/f"), "1\n");
}

#[test]
fn what_another_session_has_recorded_is_not_claimed() {
    let project = Project::new(Way::Watched, "seq 9 | tee ours theirs > both");
    let other = Recorder::new(project.options.clone());
    project.during(CallKind::Unobserved, || {
        project.user("echo ours | tee -a ours >> both");
        let call = other.begin(CallKind::Files(vec![project.path("theirs"), project.path("both")])).unwrap();
        project.user("echo theirs > theirs; (echo theirs; cat both) > ../new; cp ../new both");
        other.end(call).unwrap();
    });
    assert_eq!(project.recorder.finish_prompt().files, ["both", "ours"].map(|name| project.path(name)));
    let prompts = project.history.prompts().unwrap();
    assert!(matches!(project.idle_history().undo(&prompts, &Default::default()), Err(Error::Busy)));
    project.idle_history().undo(&prompts[..1], &Default::default()).unwrap();
    project.user("seq 9 | cmp - ours; (echo theirs; seq 9) | cmp - both; grep theirs theirs");
    assert!(matches!(
        project.idle_history().undo(&prompts[..1], &Default::default()),
        Err(Error::AlreadyUndone)
    ));
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let mut project = Project::new(Way::Scanned, "seq 100 > file; seq 90000 > big");
    let before = project.snapshot();
    for damage in ["for pack in ../store/*/*.pack; do : > $pack; done", "rm ../store/*/baseline.blobs/*"] {
        project.command("true");
        project.restart();
        project.user(damage);
        project.command("seq 5 | tee file > big");
        project.undo();
        project.assert_is(&before, damage);
    }
}

#[test]
fn after_a_kill_a_command_is_undone_to_its_last_moment_and_later_edits_are_kept() {
    for way in [Way::Watched, Way::Scanned] {
        let mut project = Project::new(way, "seq 9 > a; echo b | tee b last > edited; mkdir d; echo c > d/c");
        project.command("echo newer > last");
        project.next_prompt();
        let before = project.snapshot();
        let _running = project.recorder.begin(CallKind::Unobserved).unwrap();
        for script in ["(echo new; seq 9) > a; rm -r d; echo x > b", "mkdir -p e/f; echo > e/f/g; echo b > b"]
        {
            project.user(script);
            project.recorder.checkpoint();
        }
        project.kill();
        project.user("rm last; sleep 0.02; echo mine | tee -a a edited > own");
        let report = project.undo();
        assert!(report.gaps.contains(&Gap::UnrecordedCommand));
        assert_eq!(project.conflicts(&report), [("edited".into(), Cause::Edited)]);
        project.user("(seq 9; echo mine) | cmp - a; seq 9 > a; rm own; echo b > edited");
        project.assert_is(&before, "");
    }
}

#[test]
fn a_state_that_a_checkpoint_caught_a_file_passing_through_leaves_no_trace() {
    let project = Project::new(Way::Watched, "echo a > a; echo b > b");
    let before = snapshot(&project.options.root);
    project.during(CallKind::Unobserved, || {
        project.user("seq 90000 > a; echo x > b; mkfifo pipe; echo > scratch; seq 90000 > kept");
        project.recorder.checkpoint();
        project.user("echo small > a; echo b > b; rm pipe scratch");
    });
    assert_eq!(project.recorder.changed_files(), [project.path("a"), project.path("kept")]);
    assert_eq!(project.undo().gaps, [Gap::CommandsRan].into());
    project.assert_is(&before, "");
}

#[test]
fn a_checkpoint_does_not_forget_a_large_file_that_has_yet_to_change() {
    for way in [Way::Watched, Way::Scanned] {
        let project = Project::new(way, "seq 90000 > big");
        let before = project.snapshot();
        project.during(CallKind::Unobserved, || {
            // Opening it tells the watcher, and changes nothing.
            project.user(": >> big");
            project.recorder.checkpoint();
            project.user("rm big");
        });
        project.undo();
        project.assert_is(&before, "");
    }
}
