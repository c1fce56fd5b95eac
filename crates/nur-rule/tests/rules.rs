use nur_rule::{RuleError, RuleText, is_settings_name};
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
fn settings_are_known_in_any_case() {
    assert!([".nur", ".NUR", ".mcp.json", ".gitconfig"].into_iter().all(is_settings_name));
    assert!(![".nurse", ".config", "nur"].into_iter().any(is_settings_name));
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
