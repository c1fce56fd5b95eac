//! What holds where each write is announced.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::atomic::Ordering::Relaxed,
};

use nur_undo::{CallKind, Cause, Gap, Reason, Selection};

use crate::{Project, Way};

/// A command that stops at each `pause` in its script until it is told to go on.
struct Stepped(Child);

impl Stepped {
    fn start(project: &Project, script: &str) -> Self {
        let mut command =
            project.agent(&format!("pause() {{ : > /dev/null; touch .; echo; read line; }}; {script}"));
        let mut this = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        this.wait_for_pause();
        this
    }

    fn wait_for_pause(&mut self) {
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    }

    /// To the next pause, or the end.
    fn go_on(&mut self) {
        writeln!(self.0.stdin.as_mut().unwrap()).unwrap();
        self.wait_for_pause();
    }
}

impl Drop for Stepped {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn what_the_user_saves_while_a_command_runs_is_not_the_agents() {
    let project = Project::new(Way::Observed, "seq 9 | tee shared gone > own");
    project.during(CallKind::Observed, || {
        let mut command = Stepped::start(&project, "sed -i s/1/agent/ shared; rm gone; touch made; pause");
        project.user("echo user | tee -a shared own > new");
        command.go_on();
    });
    assert_eq!(project.recorder.changed_files(), ["gone", "made", "shared"].map(|name| project.path(name)));
    assert_eq!(project.undo().conflicts, []);
    project.user("(seq 9; echo user) > expected; cmp shared expected; cmp own expected; test -e new -a -e gone -a ! -e made");
}

#[test]
fn a_rename_an_append_and_a_change_of_mode_save_no_content() {
    let setup =
        "mkdir -p app/node_modules; touch app/node_modules/x; seq 400000 > app/data; seq 3000000 > log";
    let project = Project::new(Way::Observed, setup);
    let before = project.snapshot();
    project.command("chmod 600 app/data; mv app renamed; echo more >> log");
    assert!(project.stored_bytes() < 10_000);
    assert_eq!(project.recorder.changed_files().len(), 5);
    assert_eq!(project.undo().conflicts, []);
    project.assert_is(&before, "");
}

#[test]
fn a_mode_that_is_set_through_a_descriptor_is_undone_however_that_was_opened() {
    let project = Project::new(Way::Observed, "seq 9 | tee read written > appended");
    let before = project.snapshot();
    let opens = ["'<', 'read'", "'+<', 'written'", "'>>', 'appended'", "'>', 'new'"];
    for open in opens {
        project.command(&format!(r#"perl -e "open F, {open}; chmod 0700, *F or die""#));
    }
    assert_eq!(project.recorder.changed_files().len(), opens.len());
    assert_eq!(project.undo().conflicts, []);
    project.assert_is(&before, "");
}

#[test]
fn a_tree_that_a_link_or_a_file_has_replaced_comes_back_beside_a_rename() {
    for replace in ["ln -s moved libs", "touch libs"] {
        let setup = "mkdir -p libs/inner; echo n > libs/inner/n; echo 1 > data";
        let project = Project::with(Way::Observed, setup, |options| options.max_copied_rename_bytes = 0);
        let before = project.snapshot();
        project.command(&format!("rm -r libs; {replace}; mv data moved"));
        assert_eq!(project.undo().conflicts, [], "{replace}");
        project.assert_is(&before, replace);
    }
}

#[test]
fn a_call_that_fails_leaves_no_record_and_no_link_to_a_live_file() {
    let project = Project::with(Way::Observed, "mkdir -p d/e full/e; seq 90000 > d/big", |options| {
        options.max_copied_rename_bytes = 0
    });
    let before = project.snapshot();
    project.command("mv -T d full || rmdir d || mkdir d || true");
    project.recorder.finish_prompt();
    assert_eq!(project.history.prompts().unwrap(), []);

    project.command("perl -e 'rmdir q(d/big)'; echo x >> d/big");
    assert_eq!(project.undo().conflicts, []);
    project.assert_is(&before, "");
}

#[test]
fn a_file_that_is_rewritten_a_thousand_times_is_saved_only_a_few() {
    let project = Project::new(Way::Observed, "seq 20000 > log");
    let before = project.snapshot();
    project.command("for n in $(seq 1000); do echo $n >> log; done");
    assert!(project.stored_bytes() < 1_000_000);
    project.undo();
    project.assert_is(&before, "");
}

#[test]
fn what_cannot_be_saved_is_not_changed_until_that_is_allowed() {
    let project = Project::with(Way::Observed, "seq 200000 > big; echo 1 > small", |options| {
        options.max_store_bytes = 500_000
    });
    project.command("! rm big; ! sh -c ': > big'; ! mv small big; echo 2 > small; cp big copy");
    assert_eq!(project.user("wc -l < big"), "200000");
    project.recorder.allow_loss();
    project.command("rm big");

    let report = project.undo();
    assert!(report.gaps.contains(&Gap::File { path: project.path("big"), reason: Reason::StoreFull }));
    assert_eq!(project.conflicts(&report), [("copy".into(), Cause::OnlyCopy)]);
    assert_eq!(project.read("small"), "1\n");
}

#[test]
fn a_jobs_later_changes_are_kept_apart_even_through_a_file_that_it_holds_open() {
    let project = Project::new(Way::Observed, "echo 0 | tee db > data");
    let running = project.recorder.begin(CallKind::Observed).unwrap();
    let mut job = Stepped::start(&project, "exec 3>> db; echo 1 >&3; pause; echo 2 >&3; rm data; pause");
    project.recorder.end(running).unwrap();
    assert_eq!(project.recorder.finish_prompt().files, [project.path("db")]);
    project.sandbox.as_ref().unwrap().is_job.store(true, Relaxed);
    project.next_prompt();
    job.go_on();
    drop(job);
    assert_eq!(project.recorder.finish_prompt().files.len(), 0);
    project.recorder.finish_jobs();

    assert_eq!(project.history.prompts().unwrap().len(), 1);
    let later = project.history.later_changes().unwrap();
    assert_eq!(project.idle_history().undo(&later, &Selection::All).unwrap().changed.len(), 2);
    assert_eq!(project.user("cat db data | xargs"), "0 1 0");
    project.undo();
    assert_eq!(project.read("db"), "0\n");
}

#[test]
fn a_kill_while_a_file_is_half_written_loses_nothing() {
    let mut project = Project::new(Way::Observed, "git init -q; mkdir d; seq 90000 | tee d/big > a");
    let before = project.snapshot();
    let _running = project.recorder.begin(CallKind::Observed).unwrap();
    let command =
        Stepped::start(&project, "rm -r d; exec 3> a 4> new 5> .git/index.lock; echo half >&3; pause");
    project.kill();
    drop(command);
    assert_eq!(project.undo().conflicts, []);
    project.assert_is(&before, "");
    assert!(!project.path(".git/index.lock").exists());
}

#[test]
fn a_kill_after_a_much_rewritten_file_is_deleted_and_made_again_loses_nothing() {
    for remake in ["echo new >> big", "echo new > other; mv other big", "ln -s elsewhere big"] {
        let mut project = Project::new(Way::Observed, "seq 300000 > big");
        let before = project.snapshot();
        project.command("sed -i s/1/x/ big");
        let _running = project.recorder.begin(CallKind::Observed).unwrap();
        let command = Stepped::start(&project, &format!("rm big; {remake}; pause"));
        project.kill();
        drop(command);
        assert_eq!(project.undo().conflicts, [], "{remake}");
        project.assert_is(&before, remake);
    }
}

#[test]
fn a_save_by_the_user_after_an_idle_chmod_or_over_an_open_file_stays() {
    let project = Project::new(Way::Observed, "echo old | tee run.sh > held; chmod +x run.sh");
    let running = project.recorder.begin(CallKind::Observed).unwrap();
    let command = Stepped::start(&project, "chmod +x run.sh; exec 3<> held; pause");
    project.user("echo mine | tee run.sh > saved; mv saved held");
    drop(command);
    project.recorder.end(running).unwrap();
    project.undo();
    assert_eq!(project.user("cat run.sh held"), "mine\nmine");
}
