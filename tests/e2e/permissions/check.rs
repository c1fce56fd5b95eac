//! `nur permissions check`.

use super::*;

fn check(test: &Context, args: &[&str]) -> String {
    let output = test.run(&[&["permissions", "check"], args].concat()).success();
    output.stdout.split(' ').next().unwrap().into()
}

#[test]
fn it_prints_the_decision_then_the_rule_and_its_file() {
    let test =
        with_rules("deny = ['bash:rm -rf *']\nask = ['bash:npm publish*']\nallow = ['shell:cargo test*']");

    let output = test.run(&["permissions", "check", "bash", "ls && rm -fr x"]).success();

    assert!(output.stdout.starts_with("deny "));
    output.says("bash:rm -rf *").says(".nur/permissions.toml");
    assert_eq!(check(&test, &["Bash", "cargo test --all"]), "allow");
    assert_eq!(check(&test, &["bash", "npm publish", "-y"]), "ask");
    assert_eq!(check(&test, &["Edit", "a.txt", "--mode", "plan"]), "deny");
    assert_eq!(check(&test, &["web_fetch", "https://example.test", "-y"]), "ask");
    test.run(&["permissions", "check", "bsah", "ls"]).exits(2).says("no tool `bsah`");
}

#[test]
fn every_spelling_of_a_path_gets_one_verdict() {
    let test = Context::new();
    let absolute = test.write("~/notes/a.txt", "").display().to_string();
    test.write("~/.nur/permissions.toml", format!("deny = ['Read:{absolute}']"));
    std::os::unix::fs::symlink(test.path("~/notes"), test.path("link")).unwrap();

    for path in [&absolute, "~/notes/a.txt", "~/notes/../notes/a.txt", "./link/a.txt"] {
        assert_eq!(check(&test, &["read_file", path]), "deny", "{path}");
    }
    assert_eq!(check(&test, &["read_file", &absolute[1..]]), "allow");
}

#[test]
fn a_lurus_allowed_command_is_exact_and_a_denied_one_is_a_prefix() {
    let test = Context::new();
    let settings =
        json!({ "permissions": { "allowedCommands": ["make all"], "deniedCommands": ["git push"] } });
    test.write("~/.lurus/settings.json", settings.to_string());

    let verdicts = ["make all", "make all -j4", "git push origin", "git pushy"]
        .map(|command| check(&test, &["bash", command]));

    assert_eq!(verdicts, ["allow", "ask", "deny", "ask"]);
}

#[test]
fn a_commit_leaves_the_sandbox_only_when_it_is_signed() {
    let test = Context::new().git();
    assert_eq!(check(&test, &["bash", "git commit -m Subject", "-y"]), "allow");
    assert_eq!(check(&test, &["bash", "git commit -S -m x", "-y"]), "ask");

    test.sh("git config commit.gpgsign true");

    assert_eq!(check(&test, &["bash", "git commit -m x", "-y"]), "ask");
    assert_eq!(check(&test, &["bash", "git rebase main", "-y"]), "ask");
    assert_eq!(check(&test, &["bash", "git merge --abort", "-y"]), "allow");
}

#[test]
fn a_rule_that_cannot_be_read_stops_start_up() {
    for rule in ["git push", "bash:", "rm/x"] {
        with_rules(&format!("deny = ['{rule}']"))
            .run(&["permissions", "check", "bash", "ls"])
            .exits(2)
            .says(rule);
    }
}
