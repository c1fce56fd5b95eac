use std::fs;

use nur_undo::{CallKind, Comparison, Error, Label, Side};

use crate::{Project, Way, snapshot};

#[test]
fn the_store_keeps_to_its_bound_by_dropping_caches_and_then_the_oldest_prompts() {
    let setup = "mkdir -p ../store/other; head -c 100000 /dev/zero > ../store/other/baseline.pack; touch -t 209901010000 ../store/other/*";
    let project = Project::with(Way::Scanned, setup, |options| options.max_store_bytes = 200_000);
    let first = || project.history.prompts().unwrap()[0].label.key.clone();
    for round in 10..70 {
        project.recorder.start_prompt(Label { key: round.to_string(), ..Label::default() });
        project.write_tool("file", &round.to_string().repeat(5000));
        // The bound is on contents, and a few records may come on top.
        assert!(project.stored_bytes() <= 201_000);
        assert!(first() == "10" || !project.path("../store/other/baseline.pack").exists());
    }
    assert_ne!(first(), "10");
    project.undo();
    assert_eq!(project.read("file"), "68".repeat(5000));
}

#[test]
fn a_prompt_comes_after_one_that_was_recorded_by_a_clock_that_ran_ahead() {
    let project = Project::new(Way::Scanned, "");
    project.write_tool("first", "");
    project.recorder.finish_prompt();
    project.user("cd ../store/*/; mv *.prompt 09000000000000000000-1.prompt");
    project.write_tool("second", "");
    project.undo();
    assert_eq!(project.user("ls"), "first");
}

#[test]
fn a_torn_log_never_gives_wrong_bytes() {
    let project = Project::new(Way::Scanned, "seq 100 > file");
    let old = project.read("file");
    project.write_tool("file", "new");
    project.recorder.finish_prompt();
    let mut files = snapshot(&project.options.store).into_iter();
    let (path, (_, log)) =
        files.find(|(path, _)| path.extension().is_some_and(|found| found == "prompt")).unwrap();
    for len in 0..=log.len() {
        fs::write(&path, &log[..len]).unwrap();
        let check = |file: Comparison| assert_eq!(file.before, Side::Content(old.clone().into()));
        project.history.compare(&project.history.prompts().unwrap(), None, check).unwrap();
    }
    project.undo();
    assert_eq!(project.read("file"), old);
}

#[test]
fn a_store_in_a_newer_format_is_refused_and_left_alone() {
    let project = Project::new(Way::Scanned, "mkdir ../store; echo 3 > ../store/version");
    let before = snapshot(project.scratch.path());
    assert!(matches!(project.recorder.begin(CallKind::Unobserved), Err(Error::Version { .. })));
    assert!(matches!(project.history.prompts(), Err(Error::Version { .. })));
    assert_eq!(snapshot(project.scratch.path()), before);
}
