use nur_permissions::{Confinement, Decision, MAX_COMMAND_BYTES, MAX_NESTING, Mode, Place, Policy, Rule};

use crate::{Home, decision, rule};

#[test]
fn every_command_in_the_table_gets_its_verdict() {
    let home = Home::new();
    let mut policy = home.policy(Mode::Manual, &[]);
    let mut count = 0;
    let mut wrong = Vec::new();
    for line in include_str!("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(heading) = line.strip_prefix("@ ") {
            policy = policy_for(&home, heading);
        } else if let Some(text) = line.strip_prefix("+ ") {
            policy.add(rule(text));
        } else {
            let (expected, command) = decision(line);
            let verdict = policy.decide_command(&command.replace('⏎', "\n"));
            if verdict.decision != expected {
                wrong.push(format!(
                    "[{}] {line}\n    got {}: {}",
                    policy.mode, verdict.decision, verdict.reason
                ));
            }
            count += 1;
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(count >= 300, "{count}");
}

fn policy_for(home: &Home, heading: &str) -> Policy {
    let (mode, setting) = heading.split_once(' ').unwrap_or((heading, ""));
    let mut policy = home.policy(mode.parse().unwrap(), &[]);
    match setting {
        "off" => policy.confinement = Confinement::Off,
        "weak" => policy.confinement = Confinement::Weak,
        "unavailable" => policy.confinement = Confinement::Unavailable,
        "auto-approve" => policy.bash_auto_approve = true,
        "no-project" => policy = Policy::new(policy.mode, Place::without_project(home.root(), home.root())),
        other => assert_eq!(other, ""),
    }
    policy
}

#[test]
fn the_rules_on_offer_are_narrow() {
    let home = Home::new();
    let table: &[(&str, &[&str])] = &[
        ("FOO=1 bar --baz", &["bash:bar *"]),
        ("PATH=/tmp bar --baz", &["bash:PATH=/tmp bar --baz"]),
        ("git -C src commit -m x", &["bash:git commit *"]),
        ("ls | timeout 5 npm run build", &["bash:npm run build *"]),
        ("cargo test > out/log", &["write_file:out/*", "bash:cargo test *"]),
        ("rm *.log", &[r"bash:rm \*.log"]),
        ("python3 -c 1", &["bash:python3 -c 1"]),
        ("python3 tool.py a", &["bash:python3 tool.py *"]),
        ("git push origin main", &["unsandboxed:git push *"]),
        ("git push --force", &["unsandboxed:git push --force"]),
        ("cat .env", &["read_file:.env"]),
        ("echo x > ~/notes.txt", &["unsandboxed:echo x > ~/notes.txt"]),
        ("$CMD", &[]),
    ];
    for (command, offers) in table {
        assert_eq!(home.policy(Mode::Manual, &[]).decide_command(command).offers, *offers, "{command}");
    }
    assert!(home.policy(Mode::Never, &[]).decide_command("make").offers.is_empty());
    assert!(home.policy(Mode::Auto, &["ask bash:make*"]).decide_command("make").offers.is_empty());
}

#[test]
fn the_reason_names_the_part_and_the_rule_with_its_file() {
    let home = Home::new();
    let policy = home.policy(Mode::Manual, &["allow bash:git *", "deny bash:rm *"]);
    assert_eq!(
        policy.decide_command("git add . | deploy now").reason,
        "`deploy now` may change something, which needs approval in manual mode"
    );
    assert_eq!(
        policy.decide_command("ls; rm x").reason,
        "`rm x` matches the deny rule `bash:rm *` in rules.toml"
    );
}

#[test]
fn only_a_simple_command_that_needs_credentials_or_a_plain_write_outside_leaves_the_sandbox() {
    let home = Home::new();
    let policy = home.policy(Mode::Auto, &["allow unsandboxed:git push*"]);
    for (command, leaves) in [
        ("git push", true),
        ("git push 2>&1 | tail", true),
        ("git add -A && git commit -m x && git push", true),
        ("git fetch && git rebase origin/main", true),
        ("git fetch && git rebase -m -x make origin/main", false),
        ("git add -A && git commit -m x", false),
        ("git -c core.hooksPath=x commit && git push", false),
        ("git push; make", false),
        ("git push $(make)", false),
        ("./git push", false),
        ("GIT_SSH_COMMAND=./x git push", false),
        ("git -c core.sshCommand=./x push", false),
        ("git status", false),
        ("echo x > ~/notes.txt", true),
        ("rm ~/notes.txt", false),
    ] {
        assert_eq!(policy.decide_command(command).unconfined, leaves, "{command}");
    }
}

#[test]
fn an_exact_rule_is_exact_and_a_prefix_is_of_whole_words() {
    let home = Home::new();
    let mut policy = home.policy(Mode::Manual, &[]);
    policy.add(Rule::exact_command(Decision::Allow, "make a && make *", "settings.json"));
    policy.add(Rule::command_prefix(Decision::Deny, "git push", "settings.json"));
    for line in [
        "allow make a && make *",
        "ask make a && make b",
        "ask make a",
        "deny git push",
        "deny git push -u a",
        "ask git pushy",
    ] {
        let (expected, command) = decision(line);
        assert_eq!(policy.decide_command(command).decision, expected, "{command}");
    }
}

#[test]
fn commands_past_the_limits_are_refused_and_those_within_them_are_not() {
    let home = Home::new();
    let policy = home.policy(Mode::Auto, &["deny bash:rm -rf *"]);
    let nested = |levels: usize| format!("{}ls{}", "echo $(".repeat(levels), ")".repeat(levels));
    for (command, reason) in [
        ("x".repeat(MAX_COMMAND_BYTES + 1), "longer than"),
        (nested(MAX_NESTING + 1), "nested"),
        (nested(10_000), "split it up"),
        ("env ".repeat(10_000) + "ls", "split it up"),
        ("echo a b | cat; ".repeat(12_500), "split it up"),
        ("if then ) fi ;; do ".repeat(10_000), "check its syntax"),
        ("echo `if ) (`; ".repeat(10_000), "check its syntax"),
    ] {
        let verdict = policy.decide_command(&command);
        assert!(verdict.decision == Decision::Deny && verdict.reason.contains(reason), "{}", verdict.reason);
    }
    for command in [
        nested(MAX_NESTING - 1),
        "ls && ".repeat(2_000) + "ls",
        "if [[ -f é ]]; then echo \"$(wc -l é)\" | cat; fi\n".repeat(1_000),
        format!("cat > out <<'E'\n{}E", "a line\n".repeat(30_000)),
    ] {
        assert_eq!(policy.decide_command(&command).decision, Decision::Allow);
    }
}
