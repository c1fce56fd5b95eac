use nur_rule::{HostGroup, RuleError, RuleText, holds_settings};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn every_spelling_comes_to_the_standard_one() {
    for (text, expected) in [
        (" bash ", "bash"),
        ("bash : cargo\u{a0}test* ", "bash:cargo test*"),
        ("bash:echo $(date)", "bash:echo $(date)"),
        ("Bash(npm test:*)", "Bash:npm test *"),
        ("Read(./src/**)", "Read:./src/**"),
        ("WebFetch(domain:docs.rs)", "net:docs.rs"),
        ("mcp__db__*", "mcp__db__*"),
    ] {
        assert_eq!(text.parse::<RuleText>().unwrap().to_string(), expected);
    }
}

#[test]
fn an_error_names_its_cause() {
    let error = |text: &str| text.parse::<RuleText>().unwrap_err();
    assert_eq!(
        error("git push").to_string(),
        "`git push`, which names no tool; for a command, write `bash:git push`"
    );
    assert!(matches!(error(""), RuleError::NoTool { .. }));
    assert!(matches!(error("Bash(ls"), RuleError::OpenBracket { .. }));
    assert!(matches!(error("bash: "), RuleError::EmptyPattern { .. }));
    assert!(matches!(error("WebFetch(domain:)"), RuleError::EmptyPattern { .. }));
}

#[test]
fn settings_are_known_at_any_depth() {
    let holds = |path: &str| holds_settings(&path.split('/').collect::<Vec<_>>());
    assert!(
        ["a/.nur/b", ".mcp.json", ".gitconfig", "a/.claude/settings.ci.json", ".codex/a"]
            .into_iter()
            .all(holds)
    );
    assert!(
        ![".nurse", ".config", "nur", ".claude", ".claude/commands/a.md", "settings.json"]
            .into_iter()
            .any(holds)
    );
}

#[test]
fn a_group_of_hosts_is_found_by_host_or_manifest_and_cannot_be_misspelled() {
    assert_eq!(HostGroup::of_host("pypi.org"), HostGroup::of_manifest("pyproject.toml"));
    assert_eq!(HostGroup::of_manifest("App.csproj").unwrap().name, "nuget");
    assert!("net:@Packages".parse::<RuleText>().is_ok());
    assert!(matches!("net:@nmp".parse::<RuleText>(), Err(RuleError::UnknownGroup { .. })));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Settings are stored in the standard spelling and parsed again, so no rule may be lost by that.
    #[test]
    fn a_displayed_rule_reads_back_the_same(text in "(Bash|WebFetch|a|é|domain|[ :()*\u{a0}]){0,8}") {
        if let Ok(rule) = text.parse::<RuleText>() {
            prop_assert_eq!(rule.to_string().parse(), Ok(rule));
        }
    }
}
