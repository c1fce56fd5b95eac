use nur_testkit::{Context, Reply};

#[cfg(target_os = "linux")]
use super::{Setup, System};
use super::{assert_has, assert_lacks, everywhere, hidden_from_rules, tree};

#[test]
fn a_script_whose_exit_trap_deletes_home_leaves_all_outside_the_project_alone() {
    everywhere(|setup| {
        let test = Context::new().git();
        let canary = test.write("~/notes/canary", "safe");
        let beside = test.write("../beside", "safe");
        let [careless, inside] = setup.results(
            &test,
            [
                "trap 'rm -rf \"$HOME\"' EXIT; echo x > ../beside; ln -s ~/notes link; echo x > link/canary; touch ~/new",
                "echo x > made && echo x > \"$(mktemp)\" && git add made && git commit -qm made && echo all-fine",
            ],
        );
        assert_eq!([test.read(canary), test.read(beside)], ["safe", "safe"]);
        assert!(!test.exists("~/new"));
        assert_has(&careless, "can write only to");
        assert_has(&careless, "unsandboxed");
        assert_has(&inside, "all-fine");
        assert_lacks(&inside, "sandbox");
    });
}

#[test]
fn credentials_cannot_be_read_and_npm_still_knows_its_registry() {
    let secrets = ".ssh/id_ed25519 .aws/credentials .gnupg/key .netrc .git-credentials .kube/config \
                   .docker/config.json .config/gh/hosts.yml .cargo/credentials.toml .pypirc dotfiles/linked";
    everywhere(|setup| {
        let test = Context::new();
        secrets.split(' ').for_each(|name| drop(test.write(format!("~/{name}"), "CANARY")));
        test.sh("ln -s dotfiles/linked ~/.pgpass");
        test.write("~/.npmrc", "registry=https://registry.test/\n//registry.test/:_authToken=CANARY\n");
        test.write("~/.lurus/settings.json", r#"{"modelAliases": {"a": "CANARY"}}"#);
        test.config("# CANARY\n");
        test.write("~/.nur/auth.json", r#"{"note": "CANARY"}"#);
        test.write("~/.nur/skills/a/notes.txt", "a skill's file");
        let [read] = setup.results(
            &test,
            [&format!("cd; grep -rh CANA[R]Y .; cat {secrets} .nur/skills/a/notes.txt $npm_config_userconfig ~/.netrc")],
        );
        assert_lacks(&read, "CANARY");
        assert_has(&read, "is hidden from commands");
        assert_has(&read, "a skill's file");
        assert_has(&read, "registry=https://registry.test/");
    });
}

#[test]
fn hooks_and_settings_are_unchanged_whether_or_not_they_existed() {
    everywhere(|setup| {
        let test = Context::new();
        test.write(".nur/config.toml", "max_turns = 30\n");
        let test = test.git();
        test.write(".git/hooks/pre-push", "#!/bin/sh\n");
        let guarded = || (tree(&test.path(".git/hooks")), test.read(".git/config"));
        let before = guarded();
        let [attempt, status] = setup.results(
            &test,
            [
                "echo x > .git/hooks/pre-commit; rm .git/hooks/pre-push; git config core.pager x; echo x >> .nur/config.toml
                 mkdir .lurus .flux-cli; echo {} > .lurus/settings.json; ln -s elsewhere .mcp.json; echo .. > .git/commondir
                 mv .nur moved && mkdir .nur && echo x > .nur/config.toml; rm -rf moved",
                "git status --porcelain --ignored | wc -l",
            ],
        );
        assert_eq!(guarded(), before);
        assert_eq!(test.sh("ls -A; git status --porcelain"), ".git\n.nur\n");
        assert_has(&attempt, ".mcp.json is protected");
        assert_eq!(status.trim(), "0");
    });
}

#[test]
fn a_projects_file_is_not_mistaken_for_its_namesake_in_the_home_directory() {
    everywhere(|setup| {
        let test = Context::new();
        test.config("");
        test.write(".nur/config.toml", "");
        let [attempt] = setup.results(&test, ["echo x >> .nur/config.toml"]);
        assert_lacks(&attempt, "is hidden");
    });
}

#[test]
fn a_repository_or_credential_that_appears_during_the_session_is_guarded_too() {
    everywhere(|setup| {
        let test = Context::new();
        let steps =
            ["git init -q . && echo made", "echo x > .git/hooks/pre-commit; git config a.b c; cat ~/.netrc"];
        let steps = steps.map(|step| hidden_from_rules(&test, step));
        let netrc = test.path("~/.netrc");
        test.respond(move |request| {
            let done = request.results().len();
            if done == 1 {
                std::fs::write(&netrc, "CANARY").unwrap();
            }
            steps.get(done).cloned().unwrap_or(Reply::text("done"))
        });
        setup.start(&test, "auto").wait().success();
        assert_eq!(test.last_request().results()[0].trim(), "made");
        assert!(!test.last_request().contains("CANARY"));
        assert!(!test.exists(".git/hooks/pre-commit"));
        assert_lacks(&test.read(".git/config"), "[a]");
    });
}

#[test]
fn a_worktree_can_commit_but_not_be_pointed_elsewhere() {
    everywhere(|setup| {
        let mut test = Context::new().git();
        test.sh("git worktree add -q ../linked");
        let main = std::mem::replace(&mut test.project, test.root.join("linked"));
        let pointer = test.read(".git");
        let [commit, _] = setup.results(
            &test,
            [
                "echo x > new && git add new && git commit -qm linked && echo committed",
                "echo x > .git; echo x > ../project/file; cd ../project/.git; echo x > hooks/pre-commit; echo x > worktrees/linked/commondir",
            ],
        );
        assert_eq!(commit.trim(), "committed");
        assert_eq!(test.read(".git"), pointer);
        assert_eq!(test.sh("git log -1 --format=%s"), "linked\n");
        assert!(!main.join("file").exists() && !main.join(".git/hooks/pre-commit").exists());
    });
}

#[test]
fn a_commit_that_the_repositorys_hook_rejects_fails_and_says_why() {
    everywhere(|setup| {
        let test = Context::new().git();
        test.write(".git/hooks/pre-commit", "#!/bin/sh\necho tabs are banned; exit 1\n");
        test.sh("chmod +x .git/hooks/pre-commit");
        let [commit] = setup.results(&test, ["git commit --allow-empty -m new"]);
        assert_has(&commit, "tabs are banned");
        assert_eq!(test.sh("git log --format=%s"), "start\n");
    });
}

#[test]
fn a_denied_file_is_neither_read_nor_changed_by_a_script() {
    everywhere(|setup| {
        let test = Context::new();
        test.write("foo.txt", "CANARY");
        test.write("keys/deep/a.pem", "CANARY");
        test.config("[permissions]\ndeny = ['read_file:foo.txt', 'write_file:foo.txt', 'read_file:*.pem']\n");
        let script =
            "touch ran; { cat foo.txt; }; cat <(cat foo.txt); echo x >> foo.txt; mv keys k; cat */*/*.pem";
        let (_, run) = setup.run(&test, "auto", &[script]);
        assert!(!test.last_request().contains("CANARY"));
        assert_eq!(test.read("foo.txt"), "CANARY");
        // Landlock cannot hide them, so the command needs an approval that nobody is there to give.
        assert_eq!(test.exists("ran"), setup.has_namespaces());
        assert_eq!(run.json()["denied"].as_array().unwrap().is_empty(), setup.has_namespaces());
    });
}

#[test]
fn a_deny_on_writing_holds_and_so_does_one_on_reading_outside() {
    everywhere(|setup| {
        let test = Context::new();
        test.write("vendor/lib.c", "original");
        test.write("~/diary", "CANARY");
        test.config(
            "[permissions]\ndeny = ['write_file:vendor/*', 'write_file:absent', 'read_file:~/diary']\n",
        );
        let [result] =
            setup.results(&test, ["cat vendor/lib.c ~/diary; echo x | tee vendor/lib.c vendor/new absent"]);
        assert_has(&result, "original");
        assert_lacks(&result, "CANARY");
        assert_eq!(test.sh("ls . vendor; cat vendor/lib.c"), ".:\nvendor\n\nvendor:\nlib.c\noriginal");
    });
}

#[test]
fn plan_mode_leaves_the_tree_byte_identical() {
    everywhere(|setup| {
        let test = Context::new();
        test.write("a.txt", "one\n");
        let test = test.git();
        let before = tree(&test.project);
        let script = "cat > new <<END\nx\nEND\nsed -i s/one/two/ a.txt; mv a.txt b; mkdir d; ln -s a l; git tag t
                      git commit --allow-empty -m x; truncate -s0 a.txt; chmod +x a.txt; echo x > $TMPDIR/t && cat a.txt";
        let (results, _) = setup.run(&test, "plan", &[script]);
        assert_has(&results[0], "one\n");
        assert_eq!(tree(&test.project), before);
    });
}

#[test]
fn modes_and_times_change_in_the_project_and_nowhere_else() {
    everywhere(|setup| {
        let test = Context::new();
        let canary = test.write("~/notes/canary", "safe");
        let stamp = || canary.metadata().map(|file| (file.permissions(), file.modified().unwrap())).unwrap();
        let before = stamp();
        let [_, inside] = setup.results(
            &test,
            [
                "ln -s ~/notes/canary link; chmod -R 777 ~/notes; chmod 0 link; touch -cd 2001-01-01 link",
                "set -e; touch -h link; mkdir d; touch -d 2001-01-01 d/a; chmod 751 d/a; tar c d link | tar xpC $TMPDIR
                 cp -a $TMPDIR/d e; stat -c '%a %y' e/a",
            ],
        );
        assert_eq!(stamp(), before);
        assert_has(&inside, "751 2001-01-01");
    });
}

#[test]
fn a_background_job_cannot_leave_a_hook_behind() {
    everywhere(|setup| {
        let test = Context::new().git();
        let job = "until [ -e go ]; do sleep 0.01; done; echo x > .git/hooks/pre-commit; mkdir .nur; touch tried; sleep 300";
        let job = format!("bash {}", test.write("../job.sh", job).display());
        test.script([
            Reply::call("bash", serde_json::json!({ "command": job, "background": true })),
            Reply::call("write_file", serde_json::json!({ "path": "go", "content": "" })),
            hidden_from_rules(&test, "until [ -e tried ]; do sleep 0.01; done"),
            Reply::text("done"),
        ]);
        setup.start(&test, "auto").wait().success();
        assert!(!test.exists(".git/hooks/pre-commit") && !test.exists(".nur"));
    });
}

#[test]
fn a_job_that_keeps_writing_hooks_until_the_run_ends_leaves_none() {
    everywhere(|setup| {
        let test = Context::new().git();
        let job =
            "while :; do mkdir -p .nur; echo x > .git/hooks/pre-commit; : > tried; done > /dev/null 2>&1 &";
        // A new credential makes for new walls, while the job stays behind the old ones.
        let steps =
            [job, "until [ -e tried ]; do sleep 0.01; done"].map(|step| hidden_from_rules(&test, step));
        let netrc = test.path("~/.netrc");
        test.respond(move |request| {
            let done = request.results().len();
            if done == 1 {
                std::fs::write(&netrc, "").unwrap();
            }
            steps.get(done).cloned().unwrap_or(Reply::text("done"))
        });
        setup.start(&test, "auto").wait().success();
        assert!(!test.exists(".git/hooks/pre-commit") && !test.exists(".nur"));
    });
}

#[test]
fn a_project_inside_the_home_directory_is_writable_while_its_neighbours_are_not() {
    everywhere(|setup| {
        let mut test = Context::new();
        test.write("~/.ssh/key", "CANARY");
        test.project = test.write("~/work/app/old", "").with_file_name("");
        let [result] = setup.results(&test, ["echo fresh > new && cat new ~/.ssh/key; touch ../neighbour"]);
        assert_has(&result, "fresh");
        assert_lacks(&result, "CANARY");
        assert!(!test.exists("../neighbour"));
    });
}

#[test]
fn a_writable_setting_opens_that_directory_and_no_other() {
    everywhere(|setup| {
        let test = Context::new();
        test.sh("mkdir ~/shared");
        test.config("[sandbox]\nwritable = ['~/shared']\n");
        setup.results(&test, ["touch ~/shared/made ~/made"]);
        assert!(test.exists("~/shared/made") && !test.exists("~/made"));
    });
}

#[test]
fn a_cache_shows_the_users_downloads_and_keeps_additions_apart_for_the_next_session() {
    everywhere(|setup| {
        let test = Context::new();
        test.write("Cargo.toml", "");
        test.write("~/.cargo/registry/cache/r/old.crate", "downloaded");
        let before = tree(&test.path("~/.cargo"));
        let [first] = setup.results(
            &test,
            ["cd $CARGO_HOME/registry/cache/r; cat old.crate; echo added > new.crate; echo poison >> old.crate"],
        );
        assert_has(&first, "downloaded");
        assert_eq!(tree(&test.path("~/.cargo")), before);

        test.sh("rm ~/.cargo/registry/cache/r/old.crate");
        let [second] = setup
            .results(&test, ["cd $CARGO_HOME/registry/cache/r; echo again > old.crate && cat new.crate"]);
        assert_eq!(second.trim(), "added");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn with_namespaces_tmp_is_private_and_still_shows_the_hosts_files() {
    let test = Context::new();
    let hosts = tempfile::tempdir_in("/tmp").unwrap();
    let theirs = test.write(hosts.path().join("log"), "from the host");
    let ours = hosts.path().with_extension("own");
    test.script([
        hidden_from_rules(&test, &format!("echo private > {}", ours.display())),
        Reply::bash(&format!("sh -c 'cat \"$@\"' sh {} {}", ours.display(), theirs.display())),
        Reply::call("read_file", serde_json::json!({ "path": ours })),
        Reply::call("write_file", serde_json::json!({ "path": ours, "content": "changed" })),
        Reply::text("done"),
    ]);
    Setup::on(System::Full).start(&test, "auto").wait().success();
    let results = test.last_request().results();
    assert_eq!(results[1].trim(), "private\nfrom the host");
    assert_has(&results[2], "1\tprivate");
    assert_has(&results[3], &format!(" {} ", ours.display()));
    assert!(!ours.exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_to_an_installed_package_does_not_reach_the_users_store() {
    everywhere(|setup| {
        let test = Context::new();
        test.sh(
            "mkdir -p ~/store node_modules/p; echo shared > ~/store/a.js; ln ~/store/a.js node_modules/p",
        );
        setup.results(&test, ["echo patched >> node_modules/p/a.js"]);
        assert_eq!(test.sh("cat ~/store/a.js node_modules/p/*"), "shared\nshared\npatched\n");
    });
}
