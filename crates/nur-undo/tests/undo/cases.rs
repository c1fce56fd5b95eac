use std::{
    fs,
    time::{Duration, SystemTime},
};

use nur_undo::{Call, Error, Gap, Label, Reason, Recorder, Report};

use crate::{Project, snapshot};

fn reason(report: &Report, name: &str) -> Option<Reason> {
    report.gaps.iter().find_map(|gap| match gap {
        Gap::File { path, reason } if path.ends_with(name) => Some(*reason),
        _ => None,
    })
}

#[test]
fn awkward_changes_are_restored_with_and_without_the_watcher() {
    let scripts = [
        "echo more >> twin",
        "mv d e; echo x > e/f; mkdir d; echo y > d/f",
        "mv d e; echo x >> e/f; mv e d",
        "rm -r d; ln -s ../outside d",
        "rm one; mkdir -p one/two; touch one/two/three",
        "mv one moved; echo more >> moved",
        "touch -r one ../time; echo 2 > one; touch -r ../time one",
        "rm d/f; chmod 555 d",
        "touch 'new\nline' é",
    ];
    for (script, watch) in scripts.into_iter().flat_map(|script| [(script, true), (script, false)]) {
        let setup = "mkdir d ../outside; echo 1 > one; ln one twin; echo f | tee d/f > ../outside/f";
        let mut project = Project::with(setup, |options| options.watch = watch);
        let before = project.snapshot();
        project.command(script);
        assert_eq!(project.undo().conflicts, [], "{script}");
        assert_eq!(project.snapshot(), before, "{script}");
        assert_eq!(project.read("../outside/f"), "f\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_overflow_of_the_event_queue_falls_back_to_a_scan() {
    let limit: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    let mut project = Project::new("echo 1 > late; touch a b");
    let before = project.snapshot();
    project.during(Call::Command, |project| {
        let files = ["a", "b"].map(|name| fs::File::open(project.path(name)).unwrap());
        // Alternating, since the kernel folds an event into its twin.
        (0..=limit).for_each(|event| files[event % 2].set_modified(SystemTime::now()).unwrap());
        fs::write(project.path("late"), "2").unwrap();
    });
    project.undo();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_name_that_is_not_utf8_is_restored_where_the_file_system_allows_it() {
    let mut project = Project::new("echo 1 > \"$(printf 'caf\\351')\" || echo 1 > cafe");
    let before = project.snapshot();
    project.command("rm caf*");
    project.undo();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_change_of_ignore_rules_neither_deletes_nor_loses_a_file() {
    let mut project =
        Project::new("printf '.env\\nout/\\n' > .gitignore; mkdir out; touch .env out/x; echo 1 > kept");
    let before = project.snapshot();
    project.command("echo kept > .gitignore; echo 2 > kept");
    project.command("echo changed > .env");
    project.undo();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn what_is_out_of_reach_is_named_and_left_alone() {
    let setup = "printf '*.log\\nout/\\n' > .gitignore; mkdir out; echo 1 > a.log; echo 1 > b.log; seq 999 > big; touch kept";
    let mut project = Project::with(setup, |options| options.max_file_bytes = 1000);
    // A file's birth cannot be backdated, so the prompt has to start after it.
    std::thread::sleep(Duration::from_millis(30));
    project.recorder.start_prompt(Label::default());
    project.command("echo 2 > a.log; echo 2 >> big; mv b.log only-copy; mkfifo pipe; mv kept ../away");
    project.command("mv ../away back");
    let report = project.undo();
    let reasons = ["a.log", "big", "only-copy", "pipe"].map(|name| reason(&report, name));
    assert_eq!(reasons, [Reason::Ignored, Reason::Large, Reason::MovedIn, Reason::Special].map(Some));
    assert_eq!([project.read("a.log"), project.read("only-copy")], ["2\n", "1\n"]);
    assert!(project.path("kept").exists() && !project.path("back").exists());
}

#[test]
fn a_file_tool_is_undone_in_ignored_files_outside_the_project_and_through_links() {
    let mut project =
        Project::new("echo '*.log' > .gitignore; echo 1 | tee a.log ../outside > real; ln -s real link");
    let before = project.snapshot();
    for name in ["a.log", "../outside", "link", "new/deep/file"] {
        project.write_tool(name, "2");
    }
    assert_eq!(project.recorder.changed_files().len(), 4);
    assert!(project.undo().changed.iter().all(|changed| !changed.during_command));
    assert_eq!(project.snapshot(), before);
    assert_eq!(project.read("../outside"), "1\n");
}

#[test]
fn calls_that_overlap_are_each_charged_with_their_own_changes() {
    let mut project = Project::new("echo 1 | tee edited > generated");
    let before = project.snapshot();
    project.during(Call::Command, |project| {
        project.write_tool("edited", "2");
        project.user("echo 2 > generated");
        project.command("echo 3 > generated");
        project.write_tool("edited", "3");
    });
    let during_command: Vec<_> =
        project.undo().changed.iter().map(|changed| changed.during_command).collect();
    assert_eq!(during_command, [false, true]);
    assert_eq!(project.snapshot(), before);
}

#[test]
fn undo_never_writes_through_a_link_that_took_a_directorys_place() {
    let mut project = Project::new("mkdir d ../elsewhere; echo 1 > d/gone");
    project.command("rm d/gone; echo 2 > d/made");
    project.user("mv d/made ../elsewhere; rmdir d; ln -s ../elsewhere d");
    let elsewhere = snapshot(&project.path("../elsewhere"));
    assert_eq!(project.undo().conflicts[0].path, project.path("d/gone"));
    assert_eq!(snapshot(&project.path("../elsewhere")), elsewhere);
}

#[test]
fn with_too_many_files_nothing_is_copied_and_file_tools_are_still_undone() {
    let mut project =
        Project::with("for n in 1 2 3 4; do seq 9999 > $n; done", |options| options.max_entries = 3);
    assert!(matches!(project.recorder.begin(Call::Command), Err(Error::TooManyFiles { .. })));
    assert!(stored_bytes(&project) < 1000);
    project.write_tool("new", "");
    assert!(project.undo().gaps.contains(&Gap::UnrecordedCommand));
    assert!(!project.path("new").exists());
}

fn stored_bytes(project: &Project) -> usize {
    snapshot(&project.options.store).values().map(|(_, content)| content.len()).sum()
}

#[test]
fn the_store_keeps_to_its_bound_by_dropping_the_oldest_prompts() {
    let mut project = Project::with("", |options| options.max_store_bytes = 200_000);
    let file = project.path("file");
    for round in 10..70 {
        project.recorder.start_prompt(Label { key: round.to_string(), ..Label::default() });
        project.during(Call::Command, |_| fs::write(&file, round.to_string().repeat(5000)).unwrap());
        assert!(stored_bytes(&project) <= 200_001);
    }
    assert_ne!(project.history.prompts().unwrap()[0].label.key, "10");
    project.undo();
    assert_eq!(project.read("file"), "68".repeat(5000));
}

#[test]
fn two_recorders_share_a_store_and_a_running_prompt_cannot_be_undone() {
    let mut project = Project::new("echo 1 | tee a > b");
    let before = project.snapshot();
    project.command("echo 2 > a");
    let mut other = Recorder::new(project.options.clone());
    let call = other.begin(Call::Command).unwrap();
    project.user("echo 2 > b");
    other.end(call).unwrap();
    project.command("echo 3 > a");
    project.recorder.finish_prompt();
    let prompts = project.history.prompts().unwrap();
    assert!(matches!(project.history.undo(&prompts, &[]), Err(Error::Busy)));
    drop(other);
    project.history.undo(&prompts, &[]).unwrap();
    assert_eq!(project.snapshot(), before);
    assert!(matches!(project.history.undo(&prompts, &[]), Err(Error::AlreadyUndone)));
}

#[test]
fn a_damaged_cache_is_rebuilt_and_a_torn_log_never_restores_wrong_bytes() {
    let mut project = Project::new("seq 100 > file");
    let before = project.snapshot();
    project.command("true");
    let stored = |project: &Project, extension: &str| {
        let mut files = snapshot(&project.options.store).into_iter();
        files.find(|(path, _)| path.extension().is_some_and(|found| found == extension)).unwrap()
    };
    fs::write(stored(&project, "pack").0, "").unwrap();
    project.recorder = Recorder::new(project.options.clone());
    project.command("seq 5 > file");
    project.recorder.finish_prompt();
    let (path, (_, log)) = stored(&project, "prompt");
    for len in 0..log.len() {
        fs::write(&path, &log[..len]).unwrap();
        let prompts = project.history.prompts().unwrap();
        let check =
            |file: nur_undo::Comparison| assert_eq!(file.before.as_ref(), Some(&before[&file.path].1));
        project.history.compare(&prompts, check).unwrap();
    }
    project.undo();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_store_in_a_newer_format_is_refused_and_left_alone() {
    let mut project = Project::new("mkdir ../store; echo 2 > ../store/version");
    let before = snapshot(project.scratch.path());
    assert!(matches!(project.recorder.begin(Call::Command), Err(Error::Version { .. })));
    assert!(matches!(project.history.prompts(), Err(Error::Version { .. })));
    assert_eq!(snapshot(project.scratch.path()), before);
}

#[test]
fn a_command_that_never_ends_is_undone_as_far_as_it_was_glimpsed_and_later_edits_are_kept() {
    for watch in [true, false] {
        let mut project =
            Project::with("seq 9 > a; echo b > b; mkdir d; echo c > d/c", |options| options.watch = watch);
        let before = project.snapshot();
        let _running = project.recorder.begin(Call::Command).unwrap();
        for script in ["(echo new; seq 9) > a; rm -r d; echo x > b", "mkdir -p e/f; echo > e/f/g; echo b > b"]
        {
            project.user(script);
            project.recorder.glimpse();
        }
        project.user("echo mine >> a; echo mine > own");
        assert!(project.undo().gaps.contains(&Gap::UnrecordedCommand));
        project.user("(seq 9; echo mine) | cmp - a; seq 9 > a; rm own");
        assert_eq!(project.snapshot(), before);
    }
}

#[test]
fn a_state_that_a_glimpse_caught_a_file_passing_through_leaves_no_trace() {
    let mut project = Project::with("echo a > a; echo b > b", |options| options.max_file_bytes = 100);
    let before = project.snapshot();
    project.during(Call::Command, |project| {
        project.user("seq 1000 > a; echo x > b; mkfifo pipe; echo > scratch; echo > kept");
        project.recorder.glimpse();
        project.user("echo small > a; echo b > b; rm pipe scratch");
    });
    assert_eq!(project.recorder.changed_files(), [project.path("a"), project.path("kept")]);
    assert_eq!(project.undo().gaps, [Gap::CommandsRan].into());
    assert_eq!(project.snapshot(), before);
}
