//! What each product's example file comes to, and what a person is asked to trust, pinned whole.

use crate::{FLUX, LURUS, Machine, NATIVE};

#[test]
fn each_products_example() {
    for (name, file, text) in [
        ("nurcli", NATIVE, include_str!("fixtures/nurcli.toml")),
        ("lurus", LURUS, include_str!("fixtures/lurus.json")),
        ("flux", FLUX, include_str!("fixtures/flux.toml")),
    ] {
        insta::assert_snapshot!(name, Machine::with(&[(file, text)]).summary());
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
    machine.trust();
    machine.write("guard.sh", "exit 1\n");
    let consent = machine.load().consent;
    insta::assert_snapshot!(format!(
        "{asked}\n{}\nwaiting: {:?}",
        consent.difference(),
        consent.waiting_names()
    ));
}
