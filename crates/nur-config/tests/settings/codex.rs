//! Codex's files.

use nur_config::{HookContract, McpTransport};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::Machine;

const RULES: &str = "~/.codex/rules/default.rules";

#[test]
fn each_item_is_taken_or_named() {
    let files = [
        ("~/.codex/config.toml", include_str!("fixtures/codex.toml")),
        (RULES, include_str!("fixtures/codex.rules")),
    ];
    let machine = Machine::with(&files).given("TRACKER_TOKEN=hush");
    let waiting = machine.load().settings;
    assert!(
        waiting.mcp_servers.is_empty()
            && waiting.providers.is_empty()
            && waiting.permissions.allow.is_empty()
    );
    assert_eq!([waiting.permissions.deny.len(), waiting.permissions.ask.len()], [3, 3]);

    machine.trust();
    insta::assert_snapshot!(machine.summary());
    let Some(McpTransport::Stdio { args, .. }) =
        machine.load().settings.mcp_servers["files"].transport.clone()
    else {
        panic!("the server is not a program");
    };
    assert_eq!(args[1], "serve ${PWD}");
}

#[test]
fn its_hooks_keep_their_contract() {
    let hooks =
        r#"{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "a"}]}]}}"#;
    let config = Machine::with(&[(".codex/hooks.json", hooks)]).trusted().load();
    assert_eq!(config.settings.hooks[0].contract, HookContract::Codex);
}

#[test]
fn rules_that_would_grow_without_bound_are_refused() {
    let doubled = format!("A = ['a']\n{}prefix_rule(pattern = [A])", "A = A + A\n".repeat(60));
    let nested = format!("A = []\n{}", "A = [A]\n".repeat(100_000));
    let wide = format!("prefix_rule(pattern = [{}])", "['a', 'b'], ".repeat(40));
    for text in [doubled, nested, wide, format!("prefix_rule({})", "[".repeat(100_000))] {
        let config = Machine::with(&[(RULES, &text)]).trusted().load();
        assert!(config.settings.permissions.allow.is_empty() && !config.warnings.is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_before_a_rule_loses_it(noise in r#"([a-z]{1,3}|[ ()\[\],=+#é\n]|"a"|'|prefix_rule\(){0,20}"#) {
        prop_assume!(!noise.contains(&"'".repeat(3)));
        let machine = Machine::with(&[(RULES, &format!("{noise}\n\nprefix_rule(pattern = ['rm'], decision = 'forbidden')"))]);
        let config = machine.load();
        let is_denied = config.settings.permissions.deny.iter().any(|rule| rule.text == "bash:rm *");
        prop_assert!(is_denied, "{:?}", config.warnings);
    }
}
