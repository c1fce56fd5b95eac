//! What each product's example file comes to, and what a person is asked to trust, pinned whole.

use nur_config::Origin;

use crate::{FLUX, LURUS, Machine, NATIVE};

/// The settings that the files set, each with its line, and the warnings.
fn summary(machine: &Machine) -> String {
    let config = machine.load();
    let rows = config.rows().into_iter().filter(|row| row.origin != Origin::Default);
    let lines = rows.map(|row| format!("{}  # {}", row.assignment(), row.origin));
    let lines: Vec<_> =
        lines.chain(config.warnings.iter().map(|warning| format!("warning: {warning}"))).collect();
    let text = lines.join("\n").replace(machine.path(FLUX).to_str().unwrap(), "flux");
    text.replace(machine.root.to_str().unwrap(), "")
}

#[test]
fn each_products_example() {
    for (name, file, text) in [
        ("nurcli", NATIVE, include_str!("fixtures/nurcli.toml")),
        ("lurus", LURUS, include_str!("fixtures/lurus.json")),
        ("flux", FLUX, include_str!("fixtures/flux.toml")),
    ] {
        insta::assert_snapshot!(name, summary(&Machine::with(&[(file, text)])));
    }
}

#[test]
fn what_a_project_asks_for_and_what_changed() {
    let settings = "model = 'big'\npermissions.deny = ['bash:rm *']\n\
        [[hooks]]\nevent = 'PreToolUse'\ncommand = 'sh guard.sh'\n";
    let machine = Machine::with(&[
        (".nur/config.toml", settings),
        (".mcp.json", r#"{"mcpServers": {"db": {"command": "db", "env": {"DB_TOKEN": "hush"}}}}"#),
        (".nur/agents/audit.md", "---\ndescription: Audits\n---\nAudit.\n"),
        ("guard.sh", "exit 0\n"),
    ]);
    let asked = machine.load().consent.listing();
    machine.load().grant_consent().unwrap();
    machine.write("guard.sh", "exit 1\n");
    let consent = machine.load().consent;
    insta::assert_snapshot!(format!(
        "{asked}\n{}\nwaiting: {:?}",
        consent.difference(),
        consent.waiting_names()
    ));
}
