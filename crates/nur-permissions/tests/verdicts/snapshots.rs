//! Whole verdicts, since people and models read their words.

use std::fmt::Write;

use nur_permissions::{Action, Call, Mode, Verdict};

use crate::Home;

const RULES: &[&str] = &[
    "deny bash:git push --force*",
    "ask bash:npm publish*",
    "allow bash:make test*",
    "deny read_file:foo.txt",
];
const COMMANDS: &[&str] = &[
    "ls src | wc -l",
    "make test",
    "cargo build --release",
    ".venv/bin/pytest -x",
    "echo x > a.log",
    "echo x >> ~/notes.txt",
    "cat .env",
    "cat link",
    "git push",
    "git push -f",
    "npm publish",
    "git clean -xfd",
    "$CMD",
    "rm -rf .git",
];

fn describe(out: &mut String, subject: &str, verdict: &Verdict) {
    writeln!(out, "{subject}\n    {}: {}", verdict.decision, verdict.reason).unwrap();
    if !verdict.offers.is_empty() {
        writeln!(out, "    offers {}", verdict.offers.join(", ")).unwrap();
    }
    if verdict.unconfined {
        writeln!(out, "    leaves the sandbox").unwrap();
    }
}

#[test]
fn verdicts_in_each_kind_of_mode() {
    let home = Home::new();
    for mode in [Mode::Plan, Mode::Manual, Mode::AcceptEdits, Mode::Auto] {
        let policy = home.policy(mode, RULES);
        let mut out = String::new();
        for command in COMMANDS {
            describe(&mut out, &format!("bash {command}"), &policy.decide_command(command));
        }
        for (tool, subject, action) in [
            ("read_file", "~/notes.txt", Action::Read("~/notes.txt".into())),
            ("edit_file", "src/main.rs", Action::Write("src/main.rs".into())),
            ("write_file", ".mcp.json", Action::Write(".mcp.json".into())),
            ("net", "pypi.org", Action::Connect { host: "pypi.org".into(), port: 443 }),
            ("web_fetch", "localhost", Action::Fetch { url: "http://localhost:3000/".into(), private: true }),
        ] {
            describe(
                &mut out,
                &format!("{tool} {subject}"),
                &policy.decide(Call { tool, subject, actions: &[action] }),
            );
        }
        insta::assert_snapshot!(mode.name(), out);
    }
}
