use nur_testkit::{Context, Reply};

use super::{Setup, System, assert_has, assert_lacks, everywhere};

fn with_remote() -> Context {
    let test = Context::new().git();
    test.sh("git clone -q --bare . ../remote; git remote add origin ../remote
             git push -q origin HEAD:topic; git config --global protocol.file.allow always");
    test
}

pub(super) fn results<const N: usize>(setup: Setup, test: &Context, lines: [&str; N]) -> [String; N] {
    test.script(lines.into_iter().map(Reply::bash).chain([Reply::text("done")]));
    setup.start(test, "auto").wait().success();
    test.last_request().results().try_into().unwrap()
}

#[test]
fn branches_worktrees_and_submodules_need_no_question_and_meet_no_wall() {
    everywhere(|setup| {
        let test = with_remote();
        let add_submodule = format!("git submodule -q add {}/remote lib", test.root.display());
        let lines = [
            "git switch -q topic && git branch -m renamed && git branch old && git branch -qd old",
            "git worktree add -q tree",
            "git worktree remove tree",
            &add_submodule,
            "git submodule -q update --init",
        ];
        assert_eq!(results(setup, &test, lines), ["[exit code 0, no output]"; 5]);
        assert_eq!(test.sh("git rev-parse --abbrev-ref renamed@{upstream}"), "origin/topic\n");
        assert_has(&test.read(".git/config"), "[submodule \"lib\"]");
        assert!(!test.exists("tree") && !test.exists(".git/worktrees/tree"));
    });
}

#[test]
fn a_hook_that_runs_while_git_tends_a_branch_cannot_change_settings() {
    everywhere(|setup| {
        let test = with_remote();
        test.write(".git/hooks/post-checkout", "#!/bin/sh\ngit config core.pager x\n");
        test.sh("chmod +x .git/hooks/post-checkout");
        let [switched] = results(setup, &test, ["git switch -q topic"]);
        assert_has(&switched, "config is protected");
        assert_lacks(&test.read(".git/config"), "pager");
    });
}

#[test]
fn a_push_leaves_with_the_commit_before_it_but_not_with_other_programs() {
    let test = with_remote();
    test.config("[permissions]\nallow = ['unsandboxed:git *']\n");
    let lines = [
        "touch new && git push origin HEAD:kept",
        "git add -A && git commit -qm new && git push -q origin HEAD:pushed",
    ];
    let [kept, _] = results(Setup::on(System::Full), &test, lines);
    assert_has(&kept, "in a call of its own");
    assert_eq!(test.sh("git -C ../remote branch --list kept pushed").trim(), "pushed");
}

#[test]
fn the_files_of_a_hidden_directory_are_not_committed_as_deleted() {
    let test = Context::new();
    test.write("secrets/token", "CANARY");
    let test = test.git();
    test.config("[permissions]\ndeny = ['read_file:secrets/*']\n");
    results(Setup::on(System::Full), &test, ["touch new; git add -A; git commit -qm new"]);
    assert_eq!(test.sh("git ls-tree -r --name-only HEAD"), "new\nsecrets/token\n");
}

#[test]
fn a_repository_that_the_agent_made_takes_a_name_and_nothing_that_runs() {
    everywhere(|setup| {
        let test = Context::new();
        let lines = [
            "git init -q .",
            "git config user.name Agent && git config user.email a@example.test && true | cat",
            "mkdir inner && cd inner && git init -q && git config user.name Inner",
        ];
        for result in results(setup, &test, lines) {
            assert_has(&result, "exit code 0");
        }
        assert_eq!(test.sh("git config user.name; git -C inner config user.name"), "Agent\nInner\n");
    });
}

#[test]
fn status_works_with_lfs_in_plan_mode() {
    everywhere(|setup| {
        let test = Context::new().git();
        test.write("a.bin", "large");
        test.sh("git lfs install && git lfs track '*.bin' && git add . && git commit -qm lfs && touch -t 200101010000 a.bin");
        assert_has(&setup.run(&test, "plan", &["git status"]).0[0], "working tree clean");
    });
}
