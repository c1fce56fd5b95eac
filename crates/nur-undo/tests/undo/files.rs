//! What holds however changes are recorded.

use std::fs;

use nur_undo::{CallKind, Cause, Gap, Label, Reason};

use crate::{Project, WAYS, Way, snapshot};

#[test]
fn awkward_changes_are_undone_and_redone() {
    let scripts = [
        "echo more >> twin",
        "echo more >> twin; rm twin",
        "ln d/f link; echo more >> link",
        "mv d e; echo x > e/f; mkdir d; echo y > d/f",
        "mv d e; echo x >> e/f; mv e d",
        "mv d e; rm e/f; mv big e/big; mv e g",
        "rm -r d; ln -s ../outside d",
        "rm one; mkdir -p one/two; touch one/two/three",
        "mv one moved; echo more >> moved",
        "mv big one; mv d/f big",
        "mv big x; mv d/f big; mv x d/f",
        "mv d x; mv big d; mv x big",
        "touch -r one time; echo 2 > one; touch -r time one",
        "rm d/f; chmod 555 d",
        "chmod -R 700 .",
        "chmod 600 big; echo x >> big",
        "cat big big > new; mv new big",
        ": > big",
        "echo x > shortcut",
        "cd d; exec 3> ../one; mv ../one renamed; echo late >&3",
        "mv d \"$TMPDIR\"/d; echo x > \"$TMPDIR\"/d/f; mv \"$TMPDIR\"/d e",
        "touch 'new\nline' é \"$(printf 'caf\\351')\" || true",
        "echo '*' > .gitignore; rm -r big d",
    ];
    let setup = "mkdir d ../outside ../tmp; echo 1 > one; ln one twin; echo f | tee d/f > ../outside/f
        seq 60000 > big; ln -s d/f shortcut";
    for (way, by_name) in WAYS.iter().map(|way| (*way, false)).chain([(WAYS[0], true)]) {
        let project = Project::with(way, setup, |options| {
            options.max_copied_rename_bytes = if by_name { 0 } else { 1 << 20 }
        });
        let before = project.snapshot();
        for script in scripts {
            project.command(&format!(": ${{TMPDIR:=../tmp}}; {script}"));
            let after = project.snapshot();
            let context = format!("{script}, by name {by_name}");
            assert_eq!(project.undo().conflicts, [], "{way:?}, {context}");
            project.assert_is(&before, &context);
            assert_eq!(project.idle_history().redo().unwrap().unwrap().conflicts, [], "{way:?}, {context}");
            project.assert_is(&after, &context);
            assert_eq!(project.undo().conflicts, [], "{way:?}, {context}");
            project.assert_is(&before, &context);
            project.user("ln -f one twin; test $(cat ../outside/f) = f");
        }
    }
}

#[test]
fn a_huge_file_comes_back_with_its_holes_through_several_prompts() {
    for &way in WAYS {
        let project = Project::new(way, "echo start > huge; truncate -s 100M huge; echo end >> huge");
        let state = || project.user("head -c 6 huge; tail -c 20 huge | tr -d '\\0'; wc -c < huge");
        let before = state();
        for script in [
            "echo more >> huge",
            "echo again >> huge; mv huge other",
            "echo x | dd of=other conv=notrunc",
            "rm other",
        ] {
            project.next_prompt();
            project.command(script);
        }
        for _ in 0..4 {
            assert_eq!(project.undo().conflicts, [], "{way:?}");
        }
        assert_eq!(state(), before);
        assert_eq!(project.user("test $(du -k huge | cut -f1) -lt 1000; ls"), "huge");
        while project.idle_history().redo().unwrap().is_some() {}
        assert_eq!(project.user("ls"), "");
        let prompts = project.history.prompts().unwrap();
        assert_eq!(project.idle_history().undo(&prompts, &Default::default()).unwrap().conflicts, []);
        assert_eq!(state(), before);
    }
}

#[test]
fn only_what_could_be_rebuilt_at_the_prompts_start_is_left_out() {
    let setup = "git init -q; mkdir -p node_modules/a lib/node_modules target .venv build vendor env data
        mkdir .venv/lib; touch target/CACHEDIR.TAG .venv/pyvenv.cfg
        for d in node_modules/a lib/node_modules target .venv/lib build vendor env data; do echo old > $d/f; done
        git add lib; echo '*' > .gitignore";
    for &way in WAYS {
        let project = Project::new(way, setup);
        project.command(
            "touch data/CACHEDIR.TAG; git rm -rqf --cached lib; mkdir x; touch x/CACHEDIR.TAG x/f; mv x new",
        );
        project.command("rm -r node_modules lib target .venv build vendor env data");
        let report = project.undo();
        assert!(report.gaps.contains(&Gap::Rebuildable));
        let found = project.user("find . -name .git -prune -o -name f -print | sort | xargs");
        assert_eq!(found, "./build/f ./data/f ./env/f ./lib/node_modules/f ./new/f ./vendor/f", "{way:?}");
    }
}

#[test]
fn a_file_that_was_moved_in_from_out_of_reach_stays() {
    for &way in WAYS {
        let project = Project::new(way, "mkdir node_modules; echo patched > node_modules/x.js");
        // A file's birth cannot be backdated, so the prompt has to start after it.
        std::thread::sleep(std::time::Duration::from_millis(30));
        project.recorder.start_prompt(Label::default());
        project.command("mv node_modules/x.js x.js; touch made");
        let gap = Gap::File { path: project.path("x.js"), reason: Reason::MovedIn };
        assert!(project.undo().gaps.contains(&gap), "{way:?}");
        assert_eq!(project.user("ls | xargs"), "node_modules x.js");
    }
}

#[test]
fn a_file_that_was_moved_in_is_protected_from_then_on() {
    for &way in WAYS {
        let project = Project::new(way, "mkdir node_modules; seq 3 > node_modules/x");
        std::thread::sleep(std::time::Duration::from_millis(30));
        project.recorder.start_prompt(Label::default());
        project.command("mv node_modules/x x");
        project.command("sed -i 1d x");
        project.undo();
        assert_eq!(project.read("x"), "1\n2\n3\n", "{way:?}");
    }
}

#[test]
fn a_script_that_is_kept_in_a_virtual_environment_comes_back() {
    for &way in WAYS {
        let project = Project::new(
            way,
            "mkdir -p venv/lib; touch venv/pyvenv.cfg venv/lib/a; echo mine > venv/main.py",
        );
        project.command("rm -r venv/lib venv");
        project.undo();
        assert_eq!(project.user("ls venv | xargs"), "main.py pyvenv.cfg", "{way:?}");
    }
}

#[test]
fn a_renamed_file_stays_if_its_old_name_cannot_have_it_back() {
    for &way in WAYS {
        let project = Project::new(way, "echo precious > a");
        project.command("mv a b");
        project.user("echo other > a");
        let conflicts = project.conflicts(&project.undo());
        assert_eq!(conflicts, [("a".into(), Cause::Edited), ("b".into(), Cause::OnlyCopy)]);
        assert_eq!(project.read("b"), "precious\n");
    }
}

#[test]
fn what_the_user_wrote_between_two_commands_comes_back() {
    for &way in WAYS {
        let project = Project::new(way, "");
        project.command("echo agent > file");
        project.user("echo user > file");
        project.command("rm file");
        project.undo();
        assert_eq!(project.read("file"), "user\n", "{way:?}");
    }
}

#[test]
fn an_open_file_is_left_and_takes_the_rest_of_its_database_with_it() {
    for &way in WAYS {
        let project = Project::new(way, "printf 'old\\0' | tee app.db other.db > log");
        project.command("printf 'new\\0' | tee app.db app.db-wal other.db log > plain");
        project.recorder.finish_prompt();
        let _open = ["app.db-wal", "log"]
            .map(|name| fs::File::options().append(true).open(project.path(name)).unwrap());
        project.user("echo later > other.db-wal");
        let expected = [
            ("app.db".into(), Cause::Database),
            ("app.db-wal".into(), Cause::DatabaseInUse),
            ("log".into(), Cause::OpenForWriting),
            ("other.db".into(), Cause::Database),
        ];
        assert_eq!(project.conflicts(&project.undo()), expected);
        assert_eq!(project.read("app.db"), "new\0");
        assert!(!project.path("plain").exists());
    }
}

#[test]
fn a_file_tool_is_undone_anywhere_and_through_links() {
    let setup = "mkdir node_modules; echo 1 | tee node_modules/a ../outside > real; ln -s real link";
    let project = Project::new(Way::Scanned, setup);
    let before = project.snapshot();
    for name in ["node_modules/a", "../outside", "link", "new/deep/file"] {
        project.write_tool(name, "2");
    }
    assert_eq!(project.recorder.changed_files().len(), 4);
    assert!(project.undo().changed.iter().all(|changed| !changed.during_command));
    project.assert_is(&before, "");
    assert_eq!(project.read("../outside"), "1\n");
}

#[test]
fn calls_that_overlap_are_each_charged_with_their_own_changes() {
    let project = Project::new(WAYS[WAYS.len() / 2], "echo 1 | tee edited > generated");
    let before = project.snapshot();
    project.during(CallKind::Unobserved, || {
        project.write_tool("edited", "2");
        project.user("echo 2 > generated");
        project.command("echo 3 > generated");
        project.write_tool("edited", "3");
    });
    let during_command: Vec<_> =
        project.undo().changed.iter().map(|changed| changed.during_command).collect();
    assert_eq!(during_command, [false, true]);
    project.assert_is(&before, "");
}

#[test]
fn undo_never_writes_through_a_link_that_took_a_directorys_place() {
    let project = Project::new(WAYS[0], "mkdir d ../elsewhere; echo 1 > d/gone");
    project.command("rm d/gone; echo 2 > d/made");
    project.user("mv d/made ../elsewhere; rmdir d; ln -s ../elsewhere d");
    let elsewhere = snapshot(&project.path("../elsewhere"));
    assert_eq!(project.undo().conflicts[0].path, project.path("d/gone"));
    assert_eq!(snapshot(&project.path("../elsewhere")), elsewhere);
}

#[test]
#[cfg(target_os = "linux")]
fn a_tree_deeper_than_the_longest_path_comes_back() {
    let descend = "for n in $(seq 45); do d=$(printf %0100d $n); mkdir -p $d; cd -P $d; done";
    for &way in WAYS {
        let project = Project::new(way, &format!("{descend}; echo deep > file"));
        project.command("rm -r 0*");
        assert_eq!(project.undo().conflicts, [], "{way:?}");
        assert_eq!(project.user(&format!("{descend}; cat file")), "deep");
    }
}

#[test]
fn a_database_whose_log_was_moved_into_it_later_has_its_earlier_version_named() {
    for &way in WAYS {
        let project = Project::new(way, "head -c 300000 /dev/zero > app.db");
        project.command("exec 3<> app.db; printf 'dropped\\0' > app.db-wal");
        project.recorder.finish_prompt();
        project.user("cat app.db-wal >> app.db; rm app.db-wal");
        let report = project.undo();
        assert_eq!(project.conflicts(&report), [("app.db".into(), Cause::Database)], "{way:?}");
        assert!(fs::read(report.conflicts[0].copy.as_ref().unwrap()).unwrap() == [0; 300_000]);
    }
}

#[test]
fn sources_beside_a_virtual_environment_are_saved() {
    for &way in WAYS {
        for name in ["api/main.py", "api/bin/deploy", "api/etc/settings"] {
            let project = Project::new(
                way,
                &format!("mkdir -p api/bin api/etc; touch api/pyvenv.cfg; echo mine > {name}"),
            );
            project.command("rm -r api; mkdir app; echo new > app/main.py; touch app/pyvenv.cfg");
            project.undo();
            assert_eq!(project.user(&format!("ls; cat {name}")), "api\nmine", "{way:?}");
        }
    }
}

#[test]
fn a_virtual_environment_of_any_name_is_left_out() {
    for &way in WAYS {
        let setup = "mkdir -p tools/bin tools/lib/python3; touch tools/pyvenv.cfg tools/bin/activate
            ln -s /bin/sh tools/bin/python; echo \"#!$PWD/tools/bin/python\" > tools/bin/pip";
        let project = Project::new(way, setup);
        project.command("echo changed > tools/lib/python3/a.py; touch made");
        assert_eq!(project.recorder.finish_prompt().files, [project.path("made")], "{way:?}");
    }
}

#[test]
fn reading_a_database_is_no_change_to_take_back() {
    for &way in WAYS {
        let project = Project::new(way, "printf 'SQLite format 3\\0' > app.db; echo 1 > app.db-shm");
        project.command("echo 2 > app.db-shm; touch made");
        project.recorder.finish_prompt();
        project.user("rm app.db-shm");
        assert_eq!(project.undo().conflicts, [], "{way:?}");
    }
}

#[test]
fn a_large_file_that_is_saved_by_a_rename_is_one_edit() {
    for &way in WAYS {
        let project = Project::new(way, "seq 300000 > a");
        project.command("tail -n +2 a > a.new; mv a.new a");
        assert_eq!(project.recorder.finish_prompt().lines_removed, 1, "{way:?}");
        project.user("echo mine >> a");
        project.undo();
        assert_eq!(project.user("ls; head -1 a; tail -1 a"), "a\n1\nmine");
    }
}

#[test]
fn undo_removes_the_file_that_a_killed_write_left_half_done() {
    let project = Project::new(WAYS[0], "true");
    let wanted = nur_undo::Wanted::File { mode: 0o644, bytes: "a".into() };
    project.history.write(Label::default(), [(project.path("new/a"), wanted)]).unwrap();
    project.user("mv new/a new/.nur-undo.tmp");
    project.undo();
    assert_eq!(project.user("ls -A"), "");
}
