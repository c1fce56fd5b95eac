use nur_undo::{Cause, Report, Selection};

use crate::{Project, WAYS};

const HISTORY: &str = "echo 1 > a; git add a; git commit -qm one; git tag -a v1 -m v1
    git switch -qc side; echo s > s; git add s; git commit -qm side; git switch -q main
    echo 2 > a; git commit -qam two; git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main
    echo 3 > a; git commit -qam three
    echo first > a; git stash -q; echo second > a; git stash -q; echo staged > b; git add b; echo dirty > a";

/// All that a person can see of a repository, once it is found to be sound.
fn state(project: &Project) -> String {
    project.user(
        "git fsck --full --no-dangling >&2; git for-each-ref | grep -v remotes; git symbolic-ref -q HEAD || git rev-parse HEAD
        git stash list --format='%H %gs'; git ls-files -s; git status --porcelain; git worktree list | wc -l",
    )
}

fn repositories() -> impl Iterator<Item = Project> {
    let files = WAYS.iter().map(|way| Project::new(*way, &format!("git init -q; {HISTORY}")));
    // Git has had reftables since 2.45.
    files.chain([Project::new(
        WAYS[0],
        &format!("git init -q --ref-format=reftable || git init -q; {HISTORY}"),
    )])
}

fn staying(report: &Report) -> Vec<&str> {
    report.refs.iter().filter(|found| found.stays.is_some()).map(|found| &*found.name).collect()
}

#[test]
fn refs_the_index_and_the_stash_go_back_and_forth() {
    let scripts = [
        "git commit -qam work",
        "git switch -qc feature/x; git commit -qam work; git tag v2",
        "git branch -qD side; git tag -d v1",
        "git branch -qD side; git switch -qc side/under",
        "git reset -q --hard origin/main",
        "git stash -q",
        "git stash drop -q 'stash@{1}'",
        "git stash clear",
        "git checkout -qf v1",
        "git commit -qa --amend -m amended; git pack-refs --all",
        "git reset -q --hard; git merge -q --no-edit side",
        "git reset -q --hard; git stash apply -q; git commit -qam x; git revert --no-edit HEAD~1 || true",
        "git worktree add -q tree side",
        "git gc -q; rm -f .git/packed-refs",
        "rm .git/index",
        "echo junk > .git/HEAD",
        "rm -rf .git/objects",
        "find . -type f -delete",
        "rm -rf .git",
    ];
    for project in repositories() {
        let before = state(&project);
        let files = project.snapshot();
        for (index, script) in scripts.into_iter().enumerate() {
            project.command(script);
            let after = (index < 13).then(|| state(&project));
            let report = project.undo();
            assert_eq!(
                (&report.conflicts[..], staying(&report)),
                (&[][..], vec![]),
                "{:?}, {script}",
                project.way
            );
            assert_eq!(state(&project), before, "{:?}, {script}", project.way);
            project.assert_is(&files, script);
            if let Some(after) = after {
                project.idle_history().redo().unwrap();
                assert_eq!(state(&project), after, "{:?}, {script}", project.way);
                project.undo();
                assert_eq!(state(&project), before, "{:?}, {script}", project.way);
            }
        }
    }
}

#[test]
fn history_that_was_pruned_comes_back_with_its_reflog() {
    for &way in WAYS {
        let project = Project::new(way, &format!("git init -q; {HISTORY}"));
        let before = state(&project);
        let reflog = project.user("git reflog side");
        project.command("git branch -qD side; git stash clear; git commit -qam x; git reflog expire --expire=now --all; git gc -q --prune=now");
        project.undo();
        assert_eq!(state(&project), before, "{way:?}");
        assert!(
            project.user("git reflog side | cut -d' ' -f3-").ends_with("branch: Created from HEAD"),
            "{reflog}"
        );
        assert!(project.user("git reflog -1").ends_with("nur undo"));
    }
}

#[test]
fn a_commit_that_was_pushed_or_built_on_stays_with_its_index() {
    let cases = [
        ("git commit -qam work; git push -q origin main", ""),
        ("git commit -qam work", "git push -q origin main"),
        ("git commit -qam work", "git commit -q --allow-empty -m mine; git pack-refs --all"),
    ];
    for (agent, user) in cases {
        for project in repositories() {
            project.command(agent);
            project.recorder.finish_prompt();
            project.user(user);
            let tips = project.user("git rev-parse main origin/main");
            assert_eq!(
                staying(&project.undo()),
                ["index", "refs/heads/main"],
                "{:?}, {agent}, {user}",
                project.way
            );
            assert_eq!(project.user("git fsck --no-dangling; git rev-parse main origin/main"), tips);
        }
    }
}

#[test]
fn a_pull_goes_back_and_the_remote_tracking_ref_does_not() {
    let setup = format!(
        "git init -q; {HISTORY}; git reset -q --hard; git push -q origin main; git reset -q --hard HEAD~; git update-ref refs/remotes/origin/main HEAD"
    );
    let project = Project::new(WAYS[0], &setup);
    let before = project.user("git rev-parse main");
    project.command("git pull -q --ff-only origin main");
    let pulled = project.user("git rev-parse origin/main");
    assert_eq!(staying(&project.undo()), [""; 0]);
    assert_eq!(project.user("git rev-parse main origin/main"), format!("{before}\n{pulled}"));
}

#[test]
fn the_users_commit_between_two_of_the_agents_is_kept() {
    for project in repositories() {
        project.command("git commit -qm first");
        project.user("git commit -q --allow-empty -m mine");
        project.command("git commit -qam second");
        project.undo();
        assert_eq!(
            project.user("git fsck --no-dangling; git log -1 --format=%s"),
            "mine",
            "{:?}",
            project.way
        );
    }
}

#[test]
fn what_the_user_has_staged_or_stashed_since_is_kept() {
    for project in repositories() {
        project.command("git add a; git stash drop -q");
        project.recorder.finish_prompt();
        project.user("git stash -q; echo mine > c; git add c");
        assert_eq!(staying(&project.undo()), ["index"]);
        assert_eq!(project.user("git stash list | wc -l; git diff --cached --name-only").trim(), "3\nc");
    }
}

#[test]
fn looking_at_a_repository_is_no_change_and_undoing_a_path_moves_no_ref() {
    for project in repositories() {
        project.user("touch -t 200101010000 b");
        project.command("git status; git log; git diff");
        project.recorder.finish_prompt();
        assert_eq!(project.history.prompts().unwrap(), [], "{:?}", project.way);

        project.command("echo agent > a; git commit -qam work");
        project.undo_some(&Selection::Only(vec![project.options.root.clone()]));
        assert_eq!(project.user("cat a; git log -1 --format=%s"), "dirty\nwork");
        project.undo();
        assert_eq!(project.user("git log -1 --format=%s"), "three");
    }
}

#[test]
fn a_nested_repository_comes_back_whole_and_a_new_one_goes_unless_it_is_used() {
    let make = "mkdir -p libs/inner; cd libs/inner; git init -q; echo n > n; git add n; git commit -qm n";
    for &way in WAYS {
        let project = Project::with(way, make, |options| options.max_copied_rename_bytes = 0);
        let before = crate::snapshot(&project.options.root);
        for script in [
            "rm -rf libs",
            "mv libs vendor",
            "rm libs/inner/.git/HEAD; mv libs vendor",
            "git clone -q libs/inner copy",
        ] {
            project.command(script);
            assert_eq!(project.undo().conflicts, []);
            assert!(crate::snapshot(&project.options.root) == before, "{way:?}, {script}");
        }
        project.command("git clone -q libs/inner copy");
        project.user("cd copy; git commit -q --allow-empty -m mine");
        assert_eq!(project.conflicts(&project.undo()), [("copy".into(), Cause::RepositoryInUse)]);
        assert_eq!(project.user("cd copy; git fsck; git status --short; git log -1 --format=%s"), "mine");
    }
}

#[test]
fn the_users_commit_or_stash_during_a_command_is_kept_whatever_the_command_does() {
    let cases = [
        ("touch made", "git commit -qm mine"),
        ("git status; touch made", "git commit -qm mine"),
        ("touch made; git commit -q --allow-empty -m work", "git commit -q --allow-empty -m mine"),
        ("git status; touch made", "git stash push -qm mine"),
    ];
    for (agent, user) in cases {
        for project in repositories() {
            project.recorder.note_command(agent);
            project.during(project.call(), || {
                assert!(project.agent(agent).output().unwrap().status.success());
                project.user(user);
            });
            project.undo();
            let history = project.user("test ! -e made; git log -1 --format=%s; git stash list");
            assert!(history.contains("mine"), "{:?}, {agent}, {user}: {history}", project.way);
        }
    }
}

#[test]
fn a_push_that_moves_no_remote_tracking_ref_holds_its_refs_even_from_a_later_prompt() {
    for (push, stays) in [
        ("git push -q ../remote main", &["index", "refs/heads/main", "refs/tags/v2"][..]),
        ("git push -q origin v2", &["index", "refs/heads/main", "refs/tags/v2"]),
        ("git push -q origin v1", &[]),
    ] {
        for project in repositories() {
            project.command("git commit -qam work; git tag -a v2 -m v2");
            project.recorder.finish_prompt();
            project.command(push);
            project.recorder.finish_prompt();
            let report = project
                .idle_history()
                .undo(&project.history.prompts().unwrap()[..1], &Selection::All)
                .unwrap();
            assert_eq!(staying(&report), stays, "{:?}, {push}", project.way);
        }
    }
}

#[test]
fn a_change_by_the_user_to_one_packed_ref_or_stash_hides_no_earlier_one_of_the_agents() {
    for &way in WAYS {
        let setup =
            format!("git init -q; {HISTORY}; git branch x; git branch y; git branch z; git pack-refs --all");
        let project = Project::new(way, &setup);
        project.command("git branch -qD x; git stash drop -q");
        project.user("git branch -qD z; git stash -q -m mine");
        project.command("git branch -qD y; echo more > a; git stash -q");
        project.undo();
        let left = project.user("git branch --list x y z; git stash list --format=%H | while read id; do git show $id:a; done | sort");
        assert_eq!(left, "  x\n  y\ndirty\nfirst\nsecond", "{way:?}");
    }
}

#[test]
fn a_repository_that_came_and_went_does_not_come_back() {
    for &way in WAYS {
        let project = Project::new(way, &format!("git init -q; {HISTORY}"));
        project.command("git clone -q . one; mkdir two; cp -r .git two; touch new");
        project.command("rm -rf one two");
        project.undo();
        assert_eq!(project.user("ls | xargs"), "a b", "{way:?}");
    }
}

#[test]
fn a_change_of_mode_in_a_repository_goes_back() {
    for project in repositories() {
        let modes = || project.user("ls -l .git/index | cut -c1-10");
        let before = modes();
        project.command("chmod -R go= .git/index .git/refs");
        let report = project.undo();
        assert!(report.conflicts.is_empty() && staying(&report).is_empty(), "{report:?}");
        assert_eq!(modes(), before);
    }
}

#[test]
fn a_branch_that_anyone_packs_between_two_commits_loses_none_of_the_users() {
    let commit = |name: &str| format!("git commit -q --allow-empty -m {name}");
    for (agent, user, expected) in [
        ("true", "git pack-refs --all", "three"),
        ("true", "git commit -q --allow-empty -m mine; git pack-refs --all", "mine"),
        ("git pack-refs --all", "true", "three"),
    ] {
        for &way in WAYS {
            let project = Project::new(way, &format!("git init -q; {HISTORY}"));
            project.command(&format!("{}; {agent}", commit("first")));
            project.user(user);
            project.command(&commit("second"));
            project.undo();
            assert_eq!(project.user("git log -1 --format=%s"), expected, "{way:?}, {agent}, {user}");
        }
    }
}

#[test]
fn what_holds_the_users_uncommitted_work_stays_once_the_work_tree_has_lost_it() {
    for (agent, user, expected) in [
        ("git switch -qc wip; git commit -qam wip", "git switch -q side", "refs/heads/wip"),
        ("git stash -q", "git switch -q side", "refs/stash"),
    ] {
        for project in repositories() {
            project.command(agent);
            project.recorder.finish_prompt();
            project.user(user);
            assert!(staying(&project.undo()).contains(&expected), "{:?}, {agent}", project.way);
            assert_eq!(project.user(&format!("git show {expected}:a")), "dirty");
        }
    }
}

#[test]
fn a_merge_that_was_pushed_or_built_on_stays_with_its_files() {
    for user in ["git push -q origin main", "git commit -q --allow-empty -m mine"] {
        for project in repositories() {
            project.user("git reset -q --hard; git push -q origin main; git switch -qc feature; echo f > f; git add f; git commit -qm f; git switch -q main");
            project.command("git merge -q feature; echo broken >> f; touch made");
            project.recorder.finish_prompt();
            project.user(user);
            let report = project.undo();
            assert!(staying(&report).contains(&"refs/heads/main"), "{:?}, {user}", project.way);
            assert_eq!(project.conflicts(&report), []);
            assert_eq!(project.user("git status --porcelain"), "");
        }
    }
}

#[test]
fn a_ref_that_goes_away_is_told_from_one_that_comes_back() {
    let project = Project::new(WAYS[0], &format!("git init -q; {HISTORY}"));
    project.command("git tag v2; git tag -d v1");
    let refs: Vec<_> = project.undo().refs.into_iter().map(|found| (found.name, found.is_removed)).collect();
    assert_eq!(refs, [("refs/tags/v1".into(), false), ("refs/tags/v2".into(), true)]);
}

#[test]
fn the_users_stash_comes_back_even_if_the_agents_has_to_stay() {
    let project = Project::new(WAYS[0], &format!("git init -q; {HISTORY}"));
    project.command("git stash drop -q; git stash -q");
    project.recorder.finish_prompt();
    project.user("echo mine > a");
    project.undo();
    assert_eq!(project.user("for n in 2 1 0; do git show stash@{$n}:a; done | xargs"), "first second dirty");
}

#[test]
fn a_branch_that_the_user_committed_to_in_between_stays_checked_out_and_is_named() {
    let project = Project::new(WAYS[0], "git init -q; echo 0 > a; git add a; git commit -qm first");
    project.command("git switch -qc feature; echo 1 > a; git commit -qam early");
    project.recorder.finish_prompt();
    project.user("echo mine > mine; git add mine; git commit -qm mine");
    project.command("echo 2 > a; git commit -qam late");
    project.recorder.finish_prompt();

    let report = project.idle_history().undo(&project.history.prompts().unwrap(), &Selection::All).unwrap();

    assert!(staying(&report).contains(&"refs/heads/feature"), "{report:?}");
    assert_eq!(
        project.user("git branch --show-current; git log --format=%s | xargs"),
        "feature\nmine early first"
    );
    assert_eq!(project.user("cat a mine; git status --short"), "0\nmine\n M a");
}

/// Undoes the agent's script after the user's, in a repository with two branches.
fn undo_after(setup: &str, agent: &str, user: &str) -> (Project, Report) {
    let branches = "git init -q; seq 30 | tee a > b; echo trees > .gitignore; git add .; git commit -qm first
        git switch -qc side; sed -i.old 1s/.*/side/ a; rm a.old; echo s > s; git add .; git commit -qm side; git switch -q main";
    let project = Project::new(WAYS[0], &format!("{branches}; {setup}"));
    project.command(agent);
    project.recorder.finish_prompt();
    project.user(user);
    let report = project.undo();
    project.user("git fsck --no-dangling");
    (project, report)
}

#[test]
fn a_branch_stays_if_it_holds_the_users_edit_to_a_file_that_the_agent_edited_too() {
    let agent = "echo agent >> b; git switch -qc fix; git commit -qam fix";
    let (_, report) = undo_after("echo mine >> b", agent, "git switch -q main");
    assert!(staying(&report).contains(&"refs/heads/fix"));
    for setup in ["true", "git config core.autocrlf true; rm b; git checkout -q b"] {
        let (project, _) = undo_after(setup, agent, "git switch -q main");
        assert_eq!(project.user("git branch --list fix"), "", "{setup}");
    }
}

#[test]
fn head_stays_if_its_earlier_branch_has_moved_gone_or_been_taken() {
    for user in ["git branch -f main side", "git branch -qD main", "git worktree add -q ../other main"] {
        let (project, report) = undo_after("true", "git switch -qc fix", user);
        assert!(staying(&report).contains(&"HEAD"), "{user}");
        assert_eq!(project.user("git status --short --branch"), "## fix", "{user}");
    }
}

#[test]
fn a_branch_is_not_moved_from_under_a_rebase_or_another_work_tree() {
    let agent = "echo agent > a; git commit -qam agent";
    for user in ["! git rebase -q side 2>&1", "git switch -q side; git worktree add -q ../other main"] {
        let (project, report) = undo_after("true", agent, user);
        assert!(staying(&report).contains(&"refs/heads/main"), "{user}");
        assert_eq!(project.user("git log -1 --format=%s main"), "agent");
    }
}

#[test]
fn a_work_tree_or_a_clone_that_the_user_has_worked_in_stays_whole() {
    let makers = ["git worktree add -q trees/x -b x", "git clone -q . trees/x"];
    for (agent, user) in makers
        .into_iter()
        .flat_map(|agent| ["git add u", "git add u; git commit -qm u"].map(|user| (agent, user)))
    {
        let (project, report) = undo_after("true", agent, &format!("cd trees/x; echo u > u; {user}"));
        assert_eq!(
            project.conflicts(&report),
            [("trees/x".into(), Cause::RepositoryInUse)],
            "{agent}; {user}"
        );
        assert_eq!(project.user("cd trees/x; git diff --stat; git ls-files | xargs"), ".gitignore a b u");
    }
}

#[test]
fn the_agents_stash_stays_if_anything_in_it_does_not_come_back() {
    let cases = [
        ("sed -i.old 2s/.*/mine/ a", "git stash -q; git switch -q side", "echo u >> b; git commit -qam u"),
        ("echo mine >> a; git add a; seq 30 > a", "git stash -q", "echo u > u; git add u"),
    ];
    for (setup, agent, user) in cases {
        assert_eq!(undo_after(setup, agent, user).0.user("git stash list | wc -l").trim(), "1", "{agent}");
    }
}

#[test]
fn nothing_goes_back_to_an_object_that_git_has_pruned() {
    let prune = "git reflog expire --expire=now --all; git gc -q --prune=now";
    let cases = [
        ("true", "git branch -qD side", "refs/heads/side"),
        ("echo mine >> a; git stash -q", "git stash drop -q", "refs/stash"),
        ("echo mine >> a; git add a", "git reset -q --hard", "index"),
    ];
    for (setup, agent, name) in cases {
        assert!(staying(&undo_after(setup, agent, prune).1).contains(&name), "{agent}");
    }
}

#[test]
fn what_came_with_a_merge_or_a_rebase_that_the_user_finished_stays() {
    for (agent, finish) in
        [("merge", "git commit -qm merged"), ("rebase", "GIT_EDITOR=true git rebase --continue")]
    {
        let setup = "echo main > a; git commit -qam main";
        let (project, _) =
            undo_after(setup, &format!("! git {agent} side"), &format!("echo both > a; git add a; {finish}"));
        assert_eq!(project.user("git status --short; cat s"), "s", "{agent}");
    }
}

#[test]
fn a_merge_stays_once_the_user_has_deleted_the_merged_branch() {
    let (project, report) = undo_after("true", "git merge -q --no-ff -m merge side", "git branch -qd side");
    assert!(staying(&report).contains(&"refs/heads/main"));
    assert_eq!(project.user("git status --short; git log -1 --format=%s HEAD^2"), "side");
}

#[test]
fn a_work_tree_that_the_agent_only_moved_goes_back() {
    let (project, report) = undo_after("git worktree add -q trees/x side", "mv trees/x trees/y", "true");
    assert_eq!(
        (report.conflicts, project.user("ls trees; git -C trees/x status --short")),
        (vec![], "x".into())
    );
}
