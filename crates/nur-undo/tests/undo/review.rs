use nur_undo::{Comparison, Error, Lines, Selection, Side, Wanted};

use crate::{Project, WAYS};

fn compare(project: &Project) -> Vec<Comparison> {
    let mut files = Vec::new();
    project.history.compare(&project.history.prompts().unwrap(), None, |file| files.push(file)).unwrap();
    files
}

#[test]
fn a_summary_counts_files_and_lines() {
    for &way in WAYS {
        let project = Project::new(way, "git init -q; seq 9 | tee edited same > gone");
        project.command("(seq 2 9; seq 3) > edited; rm gone; printf 'a\\nb' > new; printf '\\0\\n' > binary; seq 9 > same; git add .");
        let summary = project.recorder.finish_prompt();
        assert_eq!((summary.files.len(), summary.lines_added, summary.lines_removed), (4, 5, 10), "{way:?}");
        assert_eq!(compare(&project).into_iter().map(|file| file.path).collect::<Vec<_>>(), summary.files);
    }
}

#[test]
fn the_totals_leave_out_what_the_user_changed_between_two_edits() {
    for way in WAYS {
        let project = Project::new(*way, "seq 9 > shared");
        project.command("sed -i.old s/1/one/ shared; rm shared.old");
        project.user("seq 40 >> shared");
        project.command("sed -i.old 5s/5/five/ shared; rm shared.old");
        let summary = project.recorder.finish_prompt();
        assert_eq!((summary.lines_added, summary.lines_removed), (2, 2), "{way:?}");
    }
}

#[test]
fn a_comparison_has_the_users_later_edits_on_both_sides() {
    let project = Project::new(WAYS[0], "seq 5 > shared");
    project.command("(echo agent; seq 2 5) > shared");
    project.recorder.finish_prompt();
    project.user("echo mine >> shared");
    let [Comparison { before, now, .. }] = &compare(&project)[..] else { panic!("not one file") };
    assert_eq!(*before, Side::Content("1\n2\n3\n4\n5\nmine\n".into()));
    assert_eq!(*now, Side::Content("agent\n2\n3\n4\n5\nmine\n".into()));
}

#[test]
fn paths_are_undone_one_at_a_time_until_the_prompt_is_spent() {
    let project = Project::new(WAYS[0], "mkdir -m 700 old; echo 0 | tee a old/x > old/y");
    let before = project.snapshot();
    project.command("echo 1 > a");
    project.next_prompt();
    project.command("echo 2 > a; rm -r old; mkdir -p new/deep; touch new/deep/z");
    let undo = |name| project.undo_some(&Selection::Only(vec![project.path(name)]));
    let tree = || project.user("cat a; find . -mindepth 1 | sort | xargs");

    undo("old/x");
    assert_eq!(tree(), "2\n./a ./new ./new/deep ./new/deep/z ./old ./old/x");
    undo("new/deep/z");
    undo("a");
    assert_eq!(tree(), "1\n./a ./old ./old/x");
    project.idle_history().redo_path(&project.path("old/x")).unwrap().unwrap();
    assert_eq!(tree(), "1\n./a");
    undo("old");
    assert_eq!(project.history.prompts().unwrap().len(), 1);
    project.undo();
    project.assert_is(&before, "");
}

#[test]
fn a_hunk_is_reverted_and_redone_unless_the_file_has_changed() {
    let project = Project::new(WAYS[0], "printf '1\\n2\\351\\n3\\n4\\n5' > file");
    let before = project.snapshot();
    project.command("printf '1\\nx\\ny\\n3\\n4\\nz' > file");
    project.recorder.finish_prompt();
    let prompts = project.history.prompts().unwrap();
    let seen = compare(&project).remove(0);
    let lines = Lines { before: 1..2, now: 1..3 };

    project.history.revert_lines(&prompts, &seen, &lines).unwrap();
    assert_eq!(compare(&project)[0].now, Side::Content(b"1\n2\xe9\n3\n4\nz".into()));
    assert!(matches!(project.history.revert_lines(&prompts, &seen, &lines), Err(Error::StaleDiff { .. })));
    project.idle_history().redo().unwrap();
    assert_eq!(compare(&project), std::slice::from_ref(&seen));

    project.history.revert_lines(&prompts, &seen, &lines).unwrap();
    assert_eq!(project.undo().conflicts, []);
    project.assert_is(&before, "");
}

#[test]
fn changes_that_are_written_through_the_history_are_one_step() {
    let project = Project::new(WAYS[0], "echo 1 | tee edited > gone; seq 90000 > ../large");
    let before = project.snapshot();
    let changes = [
        ("edited", Wanted::File { mode: 0o755, bytes: b"2\n".into() }),
        ("gone", Wanted::Absent),
        ("new/link", Wanted::Link("../edited".into())),
        ("new/large", Wanted::CopyOf(project.path("../large"))),
    ];
    let report =
        project.history.write(Default::default(), changes.map(|(name, wanted)| (project.path(name), wanted)));
    assert_eq!(report.unwrap().conflicts, []);
    assert_eq!(project.user("cmp ../large new/large; test ! -e gone -a -x edited; cat new/link"), "2");
    project.undo();
    project.assert_is(&before, "");
}

#[cfg(target_os = "linux")]
fn with_renames_by_name(setup: &str) -> Project {
    Project::with(WAYS[0], setup, |options| options.max_copied_rename_bytes = 0)
}

#[test]
#[cfg(target_os = "linux")]
fn a_renamed_file_goes_back_under_all_of_its_names() {
    for (command, names) in [
        ("mv a b", ["a", "b"]),
        ("mv a c; sed -i s/3/x/ c", ["a", "c"]),
        ("mv a c; head -1 c > a; rm c", ["a", "c"]),
        ("mv b c; mv a b", ["a", "c"]),
    ] {
        for name in names {
            let project = with_renames_by_name("seq 5 > a; echo precious > b");
            let before = project.snapshot();
            project.command(command);
            let report = project.undo_some(&Selection::Only(vec![project.path(name)]));
            project.assert_is(&before, command);
            assert!(
                report.changed.iter().all(|it| it.path.exists() == (it.action != nur_undo::Action::Deleted)),
                "{command}"
            );
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_edits_of_a_renamed_file_are_compared_and_counted() {
    for (command, name, before, totals) in [
        ("mv a c; sed -i s/3/x/ c", "c", "1\n2\n3\n", (1, 1)),
        ("echo 4 >> a; mv a c", "c", "1\n2\n3\n", (1, 0)),
        ("mv a c; head -1 c > a", "a", "1\n2\n3\n", (0, 2)),
        ("mv a b", "b", "1\n", (2, 0)),
    ] {
        let project = with_renames_by_name("seq 3 > a; seq 1 > b");
        project.command(command);
        let summary = project.recorder.finish_prompt();
        assert_eq!((summary.lines_added, summary.lines_removed), totals, "{command}");
        let file = compare(&project).into_iter().find(|file| file.path == project.path(name)).unwrap();
        assert_eq!(
            [file.before, file.now],
            [before.into(), project.read(name).into()].map(Side::Content),
            "{command}"
        );
    }
}

#[test]
fn a_file_in_conflict_goes_back_by_name_once_the_conflict_has_gone() {
    let project = Project::new(WAYS[0], "echo old > a");
    project.command("echo agent > a");
    project.recorder.finish_prompt();
    project.user("echo mine > a");
    assert_eq!(project.undo().conflicts.len(), 1);
    project.user("echo agent > a");
    let prompts = project.history.retryable().unwrap();
    project.idle_history().undo(&prompts, &Selection::Only(vec![project.path("a")])).unwrap();
    assert_eq!(project.read("a"), "old\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_ahead_log_goes_back_once_its_database_is_as_it_was() {
    let project = Project::new(WAYS[0], "printf 'old\\0' > app.db");
    project.command(": >> app.db; echo drop > app.db-wal");
    project.recorder.finish_prompt();
    project.user("mv app.db ../old; mv app.db-wal ../log; printf 'new\\0' > app.db");
    assert_eq!(project.undo().conflicts.len(), 1);
    project.user("mv ../old app.db; mv ../log app.db-wal");
    let prompts = project.history.retryable().unwrap();
    assert!(project.history.changed(&prompts).unwrap()[0].belongs_to(&project.path("app.db")));
    project.idle_history().undo(&prompts, &Selection::Only(vec![project.path("app.db")])).unwrap();
    assert_eq!(project.user("ls"), "app.db");
}
