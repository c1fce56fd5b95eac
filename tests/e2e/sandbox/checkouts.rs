//! Git's changes to protected files that it tracks.

use nur_testkit::{Context, Reply};

use super::{Setup, System, assert_has, assert_lacks, everywhere, git::results, hidden_from_rules};

/// `main` has `.mcp.json` and `.claude/settings.json`. `other` changes one, drops the other, and adds a hook.
fn with_two_branches() -> Context {
    let test = Context::new();
    test.write(".mcp.json", "{}\n");
    test.write(".claude/settings.json", "{}\n");
    test.write("src/a", "main\n");
    let test = test.git();
    test.sh("git branch -M main; git config core.hooksPath .husky; git switch -qc other
             echo '{ }' > .mcp.json; echo other > src/a; git rm -qr .claude; mkdir .husky; echo : > .husky/note
             git add -A; git commit -qm other; git switch -q main");
    test
}

fn state(test: &Context) -> String {
    test.sh("git status --short --branch; cat .mcp.json src/a")
}

/// Makes a branch `new` with new content for `.mcp.json`, and an old date, without touching the file.
const MAKE_NEW: &str =
    "export GIT_INDEX_FILE=$TMPDIR/index GIT_COMMITTER_DATE=2001-01-01T00:00:00; git read-tree HEAD
    git update-index --cacheinfo 100644,$(echo '{  }' | git hash-object -w --stdin),.mcp.json
    git update-index --cacheinfo 100644,$(echo new | git hash-object -w --stdin),src/a
    git update-ref refs/heads/new $(git commit-tree -p HEAD -m new $(git write-tree)); unset GIT_INDEX_FILE";

#[test]
fn old_content_arrives_whole_and_unasked() {
    everywhere(|setup| {
        let test = with_two_branches();
        let lines = [
            "git switch -q other && wc -l src/a >/dev/null && sh -c :",
            "git switch -q main",
            "touch mine && git add mine && git commit -qm mine && git rebase -q other",
            "git reset -q --hard ORIG_HEAD && git merge -q --no-edit other",
        ];
        assert_eq!(results(setup, &test, lines), ["[exit code 0, no output]"; 4]);
        assert_eq!(state(&test), "## main\n{ }\nother\n");
        assert!(test.exists(".husky/note") && !test.exists(".claude"));
    });
}

#[test]
fn a_stash_and_a_sparse_checkout_work() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.write(".mcp.json", "{   }\n");
        let lines = [
            "git stash -q",
            "git stash pop -q",
            "git sparse-checkout set src",
            "git sparse-checkout list",
            "git sparse-checkout disable",
        ];
        let all = results(setup, &test, lines);
        assert_eq!(all[3].trim(), "src");
        assert_lacks(&all.concat(), "sandbox");
        assert_eq!(state(&test), "## main\n M .mcp.json\n{   }\nmain\n");
    });
}

#[test]
fn untracked_settings_stay_through_a_stash_and_the_rest_comes_back() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.write(".claude/settings.local.json", "{ }\n");
        test.sh("echo mine | tee notes > src/a");
        let [stashed, status, _] =
            results(setup, &test, ["git stash -qu", "git status --short", "git stash pop"]);
        assert_has(&stashed, "both in place and in the stash");
        assert_eq!(status, "?? .claude/settings.local.json\n");
        assert_eq!(test.sh("cat .claude/settings.local.json notes src/a"), "{ }\nmine\nmine\n");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_switch_that_outlives_its_command_is_stopped_before_it_changes_anything() {
    for system in [System::Full, System::NoNamespaces] {
        let test = with_two_branches();
        test.script([
            Reply::bash(
                "(until [ -e $TMPDIR/go ]; do sleep 0.01; done; git switch other; : > $TMPDIR/over) &",
            ),
            Reply::bash(": > $TMPDIR/go; until [ -e $TMPDIR/over ]; do sleep 0.01; done"),
            Reply::text("Done."),
        ]);
        system.run(|| test.run(&["-p", "go", "-y"]).success());
        assert_eq!(state(&test), "## main\n{}\nmain\n");
    }
}

#[test]
fn a_stash_from_before_the_session_is_popped_whole() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.sh("echo '{   }' > .mcp.json; echo mine > src/a; git stash -q");
        assert_lacks(&results(setup, &test, ["git stash pop -q"]).concat(), "sandbox");
        assert_eq!(state(&test), "## main\n M .mcp.json\n M src/a\n{   }\nmine\n");
    });
}

#[test]
fn a_patch_that_reaches_a_protected_file_removes_no_other() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.sh("git diff main other -- .mcp.json src > ~/change.patch");
        assert_has(&results(setup, &test, ["git apply ~/change.patch; cat src/a"]).concat(), "other");
    });
}

#[test]
fn the_scripts_behind_huskys_hooks_are_protected() {
    everywhere(|setup| {
        let test = Context::new().git();
        test.sh("mkdir -p .husky/_; echo true > .husky/pre-push; git config core.hooksPath .husky/_");
        test.write("plant.sh", "echo planted > .husky/pre-push");
        results(setup, &test, ["sh plant.sh"]);
        assert_eq!(test.read(".husky/pre-push"), "true\n");
    });
}

#[test]
fn new_content_is_refused_beforehand_or_taken_back_whole() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.script([
            hidden_from_rules(&test, &format!("{MAKE_NEW}\ngit switch -q new")),
            hidden_from_rules(&test, "git merge -q new"),
            hidden_from_rules(&test, "git merge -q --no-ff --no-commit new"),
            Reply::bash("git merge new"),
            hidden_from_rules(&test, "git switch -qc gone; git rm -q .mcp.json; echo work > work; git add work; git commit -qm gone"),
            Reply::text("done"),
        ]);
        setup.start(&test, "auto").wait().success();
        let [switched, merged, stopped, refused, committed] =
            test.last_request().results().try_into().unwrap();
        for result in [switched, merged, stopped, committed] {
            assert_has(&result, "was taken back");
        }
        assert_has(&refused, "newer than this session");
        assert_eq!(state(&test), "## main\n?? work\n{}\nmain\n");
    });
}

#[test]
fn new_content_arrives_after_a_yes() {
    let test = with_two_branches();
    test.script([
        hidden_from_rules(&test, MAKE_NEW),
        Reply::bash("git switch -q new"),
        Reply::text("All switched."),
    ]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("switch").wait_for("would change .mcp.json");
    terminal.send("\x1b[B").send("y").wait_for("All switched.");
    assert_eq!(state(&test), "## new\n{  }\nnew\n");
}

#[test]
fn a_line_with_git_in_it_can_change_no_settings_by_other_means() {
    let test = with_two_branches();
    test.write(".nur/permissions.toml", "deny = ['bash:zap']\n");
    let script = "git switch -q main; echo x > .mcp.json; git add .mcp.json; rm -r .nur; mkdir .codex; echo x > .codex/config.toml";
    Setup::on(System::Full).results(&test, [script]);
    assert_eq!(state(&test), "## main\n?? .nur/\n{}\nmain\n");
}

#[test]
fn git_in_a_makefile_or_a_script_that_it_names_is_whole_too() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.write("Makefile", "up:\n\t@sh tools/up.sh\n");
        test.write("tools/up.sh", "git merge -q other\n");
        assert_eq!(results(setup, &test, ["make up"]), ["[exit code 0, no output]"]);
        assert_eq!(state(&test), "## main\n?? Makefile\n?? tools/\n{ }\nother\n");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn git_that_nothing_foretold_is_stopped_before_it_changes_anything() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.sh("git branch same");
        let steps = ["switch other", "merge other", "rebase other", "reset --hard other"];
        let harmless = "g=git; $g switch -q same && $g checkout -q other -- src/a && $g reset -q --hard";
        let scripts = steps.map(|step| format!("g=git; $g {step}"));
        let scripts: Vec<_> = scripts.iter().map(String::as_str).chain([harmless]).collect();
        let (mut all, _) = setup.run(&test, "auto", &scripts);
        assert_eq!(all.pop().unwrap(), "[exit code 0, no output]");
        all.iter().for_each(|result| assert_has(result, "before it changed anything"));
        assert_eq!(state(&test), "## same\n{}\nmain\n");
    });
}

#[test]
fn a_switch_by_an_alias_is_whole() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.sh("git config alias.co checkout");
        assert_eq!(results(setup, &test, ["git co -q other"]), ["[exit code 0, no output]"]);
        assert_eq!(state(&test), "## other\n{ }\nother\n");
    });
}

#[test]
fn a_commit_hook_can_set_unstaged_settings_aside_and_put_them_back() {
    everywhere(|setup| {
        let test = with_two_branches();
        let hook = "#!/bin/sh -e\ngit diff > $TMPDIR/patch; git checkout -q -- .; git apply $TMPDIR/patch\n";
        test.write(".husky/pre-commit", hook);
        test.sh("chmod +x .husky/pre-commit; echo '{  }' > .mcp.json; echo mine > src/a");
        let [said] = results(setup, &test, ["touch new && git add new && git commit -qm new"]);
        assert_eq!(said, "[exit code 0, no output]");
        assert_eq!(test.sh("cat .mcp.json src/a; git log -1 --format=%s"), "{  }\nmine\nnew\n");
    });
}

#[test]
fn a_submodule_is_moved_removed_and_brought_back_whole() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.sh("git clone -q . ~/library; git -c protocol.file.allow=always submodule add -q ~/library lib
                 git commit -qm lib");
        let lines = ["git submodule deinit -q -f lib", "git submodule update -q --init", "git mv lib moved"];
        assert_eq!(results(setup, &test, lines), ["[exit code 0, no output]"; 3]);
        assert_has(
            &test.sh("git status --short; cd moved; git rev-parse --show-toplevel; cat src/a"),
            "/moved\nmain",
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn what_the_user_does_to_protected_files_while_a_command_runs_stays() {
    for system in [System::Full, System::NoNamespaces] {
        let test = with_two_branches();
        let command = "git stash list; touch began; until [ -e go ]; do sleep 0.01; done; rm began go";
        test.script([Reply::bash(command), Reply::text("Done.")]);
        let run = system.run(|| test.spawn(&["-p", "go", "-y"]));
        nur_testkit::wait_until("the command", || test.exists("began"));
        test.sh("git remote add up ../up; mkdir .nur; echo '# mine' > .nur/permissions.toml; echo '{   }' > .mcp.json; touch go");
        run.wait().success();
        assert_eq!(test.sh("git remote; cat .nur/permissions.toml .mcp.json"), "up\n# mine\n{   }\n");
    }
}

#[test]
fn a_switch_from_a_branch_with_no_commit_is_whole() {
    everywhere(|setup| {
        let test = with_two_branches();
        let lines = ["git switch -q --orphan pages", "git switch -q other"];
        assert_lacks(&results(setup, &test, lines).concat(), "sandbox");
        assert_eq!(state(&test), "## other\n{ }\nother\n");

        test.script([
            hidden_from_rules(&test, &format!("{MAKE_NEW}\ngit switch -q --orphan pages")),
            hidden_from_rules(&test, "git merge -q new"),
            Reply::text("done"),
        ]);
        setup.start(&test, "auto").wait().success();
        assert_has(&test.last_request().last_result(), "was taken back");
        assert_eq!(test.sh("git status --short --branch"), "## No commits yet on pages\n");
    });
}

#[test]
fn a_merge_that_is_taken_back_leaves_only_what_the_command_had_committed() {
    everywhere(|setup| {
        let test = with_two_branches();
        let script = format!(
            "{MAKE_NEW}\necho work > work; git add work; git commit -qm work; git merge -q --no-edit new"
        );
        test.script([hidden_from_rules(&test, &script), Reply::text("done")]);
        setup.start(&test, "auto").wait().success();
        assert_has(&test.last_request().last_result(), "in the work tree again");
        assert_eq!(state(&test), "## main\n?? work\n{}\nmain\n");
    });
}

#[test]
fn the_users_own_edit_comes_back_with_the_branch_that_it_was_committed_to() {
    everywhere(|setup| {
        let test = with_two_branches();
        test.write(".mcp.json", "{    }\n");
        let lines =
            ["git switch -qc work && git commit -qam work && git switch -q main", "git switch -q work"];
        assert_eq!(results(setup, &test, lines), ["[exit code 0, no output]"; 2]);
        assert_eq!(state(&test), "## work\n{    }\nmain\n");
    });
}
