use std::path::Path;

use nur_permissions::{Access, Action, Call, Decision, Mode, Policy, Rule};

use crate::{Home, decision};

fn decide(policy: &Policy, tool: &str, subject: &str) -> Decision {
    let action = match tool {
        "read_file" | "grep" => Some(Action::Read(subject.into())),
        "write_file" | "edit_file" | "apply_patch" => Some(Action::Write(subject.into())),
        "web_fetch" | "browser" => Some(Action::Fetch { url: subject.into(), private: false }),
        "bash" => return policy.decide_command(subject).decision,
        "net" => return policy.decide_connection(subject, 5432).decision,
        "skill" => None,
        _ => Some(Action::External { action: subject.into(), read_only: false }),
    };
    policy.decide(Call { tool, subject, actions: action.as_slice() }).decision
}

/// Each line is a verdict, a tool and a subject.
fn check(policy: &Policy, lines: &[&str]) {
    for line in lines {
        let (expected, call) = decision(line);
        let (tool, subject) = call.split_once(' ').unwrap();
        assert_eq!(decide(policy, tool, subject), expected, "{call} in {}", policy.mode);
    }
}

#[test]
fn each_mode_has_its_row() {
    let home = Home::new();
    let calls = [
        ("read_file", "a.log"),
        ("edit_file", "a.log"),
        ("bash", "ls"),
        ("bash", "cargo test"),
        ("bash", "deploy"),
        ("read_file", "~/notes.txt"),
        ("write_file", "~/notes.txt"),
        ("mcp__db__query", "x"),
        ("web_fetch", "https://example.test/"),
    ];
    for (mode, row) in [
        (Mode::Plan, "allow deny allow allow allow ask deny deny ask"),
        (Mode::Never, "ask ask ask ask ask ask ask ask ask"),
        (Mode::Manual, "allow ask allow ask ask ask ask ask ask"),
        (Mode::AcceptEdits, "allow allow allow ask ask ask ask ask ask"),
        (Mode::AutoEdit, "allow ask allow allow ask ask ask ask ask"),
        (Mode::Auto, "allow allow allow allow allow allow ask allow ask"),
        (Mode::OnFailure, "allow allow allow allow allow allow ask allow ask"),
        (Mode::Yolo, "allow allow allow allow allow allow allow allow allow"),
    ] {
        let policy = home.policy(mode, &[]);
        assert_eq!(
            calls.map(|(tool, subject)| decide(&policy, tool, subject).to_string()).join(" "),
            row,
            "{mode}"
        );
    }
}

#[test]
fn every_spelling_of_a_file_gets_one_verdict() {
    let home = Home::new();
    let absolute = home.root().join("foo.txt").display().to_string();
    let spellings = [
        &absolute,
        "foo.txt",
        "./foo.txt",
        "~/project/foo.txt",
        "src/../foo.txt",
        "../project//foo.txt",
        "link",
    ];
    for in_rule in spellings {
        let policy = home.policy(Mode::Auto, &[&format!("deny Read:{in_rule}")]);
        for (tool, in_call) in
            ["read_file", "grep", "edit_file"].into_iter().flat_map(|tool| spellings.map(|path| (tool, path)))
        {
            assert_eq!(decide(&policy, tool, in_call), Decision::Deny, "{in_rule} against {tool} {in_call}");
        }
        assert!(policy.denied_paths(Access::Read).iter().any(|pattern| pattern.ends_with("project/foo.txt")));
    }
    check(
        &home.policy(Mode::Auto, &["deny read_file:/foo.txt"]),
        &["allow read_file foo.txt", "deny read_file /foo.txt"],
    );
}

#[test]
fn a_link_to_a_file_that_is_yet_to_be_made_is_followed() {
    let home = Home::new();
    std::os::unix::fs::symlink("../new/file", home.root().join("dangling")).unwrap();
    check(&home.policy(Mode::Auto, &[]), &["ask write_file dangling", "allow write_file new/file"]);
}

#[test]
fn a_wide_rule_does_not_cover_secrets_or_settings() {
    let home = Home::new();
    let calls = [
        "read_file .env",
        "read_file ~/.ssh/id_rsa",
        "write_file .git/hooks/x",
        "write_file src/.nur/config.toml",
    ];
    let wide = home.policy(Mode::Auto, &["allow read_file", "allow read_file:/*", "allow write_file:*"]);
    let named =
        ["allow Read:.env*", "allow Read:~/.ssh/*", "allow Write:.git/hooks/*", "allow Edit:src/.nur"];
    for call in calls {
        check(&wide, &[&format!("ask {call}")]);
        check(&home.policy(Mode::Auto, &named), &[&format!("allow {call}")]);
    }
    check(&wide, &["allow read_file .env.example", "ask read_file ~/.nur/auth.json", "ask edit_file .env"]);
}

#[test]
fn searches_skip_secret_and_denied_files() {
    let home = Home::new();
    let policy = home.policy(Mode::Auto, &["deny read_file:**/foo.txt"]);
    let searched = ["a.log", ".env", "src/tls.key", "foo.txt", "src/foo.txt", "link"]
        .map(|path| policy.may_search(Path::new(path)));
    assert_eq!(searched, [true, false, false, false, false, false]);
}

#[test]
fn rules_on_hosts_hold_for_fetches_and_connections() {
    let home = Home::new();
    let rules = [
        "allow net:*.example.test",
        "deny net:bad.example.test",
        "allow web_fetch:https://docs.test*",
        "allow net:localhost:5432",
    ];
    let mut policy = home.policy(Mode::Auto, &rules);
    check(
        &policy,
        &[
            "allow net a.example.test",
            "deny net BAD.example.test.",
            "ask net other.test",
            "allow net 127.0.0.1",
        ],
    );
    check(&policy, &["allow web_fetch https://docs.test/a", "ask web_fetch https://docs.test@other.test/"]);
    policy.open_network = true;
    check(
        &policy,
        &["allow net other.test", "deny web_fetch http://bad.example.test", "ask web_fetch http://10.0.0.1/"],
    );
    check(
        &home.policy(Mode::Auto, &["allow web_fetch", "allow net:*"]),
        &["ask web_fetch http://localhost:80/"],
    );
}

#[test]
fn allowing_the_browser_allows_no_host() {
    let home = Home::new();
    let policy = home.policy(Mode::Auto, &["allow browser", "allow browser:https://docs.test/*"]);
    check(&policy, &["ask browser https://other.test/", "allow browser https://docs.test/a"]);
}

#[test]
fn rules_name_tools_by_alias_server_or_glob() {
    let home = Home::new();
    let policy = home.policy(
        Mode::Manual,
        &["allow mcp__db", "deny mcp__*__drop", "deny Edit", "deny skill:deploy*", "deny shell"],
    );
    check(
        &policy,
        &[
            "allow mcp__db__query x",
            "ask mcp__db2__query x",
            "deny mcp__db__drop x",
            "deny apply_patch a.log",
        ],
    );
    check(&policy, &["deny skill deploy-all", "allow skill review", "deny bash ls"]);
    for text in ["", "bash:", "git push", "Bash(git push"] {
        assert!(Rule::parse(Decision::Deny, text, "").is_err(), "{text}");
    }
}

#[test]
fn letter_case_and_unicode_form_get_past_no_guard() {
    let home = Home::new();
    let rules = [
        "deny write_file:migrations/**",
        "deny read_file:résumé/**",
        "deny write_file:build",
        "ask read_file:*.log",
    ];
    let policy = home.policy(Mode::Auto, &rules);
    check(
        &policy,
        &[
            "deny write_file Migrations/2.sql",
            "deny read_file RE\u{301}sume\u{301}/a",
            "ask read_file src/B.LOG",
            "ask read_file ~/.ſsh/config",
            "ask read_file ~/.NUR/auth.json",
            "ask read_file ~/.config/GH/hosts.yml",
            "ask write_file .Claude/Settings.json",
        ],
    );
    assert!(!policy.may_search(Path::new("Résumé/a")));

    std::fs::write(home.root().join("BUILD"), "").unwrap();
    let expected = if home.root().join("build").exists() { "deny" } else { "allow" };
    check(&policy, &[&format!("{expected} write_file BUILD")]);
}

#[test]
fn own_stores_are_closed_to_file_tools_in_every_mode() {
    let home = Home::new();
    for mode in Mode::ALL {
        let policy = home.policy(mode, &["allow read_file:~/.nur/undo/*"]);
        check(
            &policy,
            &["deny read_file ~/.nur/undo/a/pack", "deny grep ~/.nur/index", "deny write_file ~/.nur/undo/a"],
        );
        assert!(!policy.may_search(Path::new("~/.nur/undo/a/pack")));
    }
}

#[test]
fn a_group_covers_its_hosts_and_is_what_a_question_offers() {
    let home = Home::new();
    let policy = home.policy(Mode::Auto, &["allow net:@npm", "deny net:@conda"]);
    check(
        &policy,
        &[
            "allow net Registry.NPMjs.org.",
            "ask net registry.npmjs.org.example.test",
            "deny net conda.anaconda.org",
        ],
    );
    assert_eq!(policy.decide_connection("files.pythonhosted.org", 443).offers, ["net:@pypi"]);
    check(
        &home.policy(Mode::Auto, &["allow net:@packages"]),
        &["allow net pypi.org", "allow web_fetch https://crates.io/", "ask net example.test"],
    );
}

#[test]
fn the_directory_to_add_is_a_repository_or_a_plain_one_and_never_the_systems() {
    let home = Home::new();
    let at = |path: &str| home.0.path().canonicalize().unwrap().join(path);
    for directory in [".git", "lib/.git", "lib/src", "plain/deep", ".config/app"] {
        std::fs::create_dir_all(at(directory)).unwrap();
    }
    let policy = home.policy(Mode::Manual, &[]);
    for (path, expected) in [
        ("lib/src/new/a.rs", Some("lib")),
        ("plain/deep/a.txt", Some("plain/deep")),
        ("notes.txt", None),
        (".config/app/a.toml", None),
        ("/etc/hosts", None),
        ("/usr/lib/a.so", None),
    ] {
        assert_eq!(policy.place().directory_to_add(&at(path)), expected.map(at), "{path}");
    }
}
