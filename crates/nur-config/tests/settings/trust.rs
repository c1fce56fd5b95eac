//! A project tightens at once, and loosens only with consent to its content.

use nur_config::{Config, Mode, Settings};
use proptest::{prelude::*, sample::subsequence, test_runner::RngSeed};

use crate::{Machine, NATIVE};

const PROJECT: &str = ".nur/config.toml";

#[test]
fn what_tightens_applies_at_once() {
    for (user, key, value) in [
        ("", "permissions.deny", r#"["bash"]"#),
        ("", "permissions.ask", r#"["grep"]"#),
        ("", "permissions.denied_commands", r#"["git push"]"#),
        ("permissions.bash_auto_approve = true", "permissions.bash_auto_approve", "false"),
        ("", "max_turns", "3"),
        ("", "max_session_cost_usd", "0.5"),
        ("tool_result_max_chars = 0", "tool_result_max_chars", "50000"),
        ("", "mode", r#""never""#),
        ("mode = 'auto'", "mode", r#""plan""#),
        ("indexing = true", "indexing", "false"),
        ("", "display_cost", "false"),
        ("", "disable_dangerous_trust", "true"),
        ("allowed_tools = ['a', 'b']", "allowed_tools", r#"["a"]"#),
    ] {
        let machine = Machine::with(&[(NATIVE, user), (PROJECT, &format!("{key} = {value}"))]);
        assert_eq!((machine.get(key).as_str(), machine.load().consent.waiting), (value, vec![]));
    }
}

#[test]
fn a_window_above_the_default_waits() {
    let window = |tokens| {
        Machine::with(&[(PROJECT, &format!("context_window = {tokens}"))]).load().settings.context_window
    };
    assert_eq!([window(64_000), window(2_000_000)], [Some(64_000), None]);
}

#[test]
fn a_mode_that_is_looser_in_one_respect_waits() {
    for (user, project) in
        [("never", "plan"), ("plan", "never"), ("manual", "auto-edit"), ("auto-edit", "on-failure")]
    {
        let machine = Machine::with(&[
            (NATIVE, &format!("mode = '{user}'")),
            (PROJECT, &format!("mode = '{project}'")),
        ]);
        assert_eq!(machine.load().settings.mode.as_str(), user);
        assert_eq!(machine.trusted().load().settings.mode.as_str(), project);
    }
}

#[test]
fn three_things_are_beyond_a_project_even_with_consent() {
    let asks = "mode = 'yolo'\nupdate_url = 'https://h'\ndisable_dangerous_trust = false";
    let config =
        Machine::with(&[(NATIVE, "disable_dangerous_trust = true"), (PROJECT, asks)]).trusted().load();
    assert_eq!(config.settings, Settings { disable_dangerous_trust: true, ..Settings::default() });
    assert_eq!(config.warnings.len(), 3);
    let flux = Machine::with(&[(".flux-cli/config.toml", "approval = 'yolo'")]).trusted().load();
    assert_eq!((flux.settings.mode, flux.unconfirmed_yolo), (Mode::Auto, None));
}

fn is_unchanged(config: &Config) -> bool {
    let mut servers = config.settings.mcp_servers.keys();
    config.settings.hooks.iter().all(|hook| config.hook_is_unchanged(hook))
        && servers.all(|name| config.server_is_unchanged(name))
}

#[test]
fn a_change_to_one_item_suspends_no_other() {
    let hook = |script| format!("[[hooks]]\nevent = 'PreToolUse'\ncommand = 'sh {script}'\n");
    let machine = Machine::with(&[(PROJECT, &(hook("a.sh") + &hook("b.sh"))), ("a.sh", ""), ("b.sh", "")]);
    machine.trust();
    let before = machine.load();
    machine.write("b.sh", "exit 0");
    machine.write("app/.mcp.json", r#"{"mcpServers": {"s": {"command": "c"}}}"#);
    let unchanged: Vec<_> = before.settings.hooks.iter().map(|hook| before.hook_is_unchanged(hook)).collect();
    assert_eq!(unchanged, [true, false]);

    let after = machine.load_in("app").unwrap();
    assert_eq!(after.settings.hooks, before.settings.hooks[..1]);
    assert_eq!(after.consent.waiting_names(), ["hooks", "mcp_servers.s", "b.sh"]);
    assert!(after.consent.waiting_guards[0].starts_with("PreToolUse hook `sh b.sh` ("));
}

#[test]
fn a_key_waits_with_its_address() {
    let settings = |host| format!("base_url = 'https://{host}'\napi_key = 'k'\nstream = false");
    let machine = Machine::with(&[(PROJECT, &settings("a"))]);
    machine.trust();
    machine.write(PROJECT, settings("b"));
    assert_eq!([machine.get("api_key"), machine.get("stream")], ["(unset)", "false"]);
}

#[test]
fn consent_is_tied_to_the_scripts_that_would_run() {
    let hook = |command: &str| format!("[[hooks]]\nevent = 'Stop'\ncommand = '''{command} '''");
    for (settings, script) in [
        ("[[hooks]]\nevent = 'Stop'\nscript = 'h.sh'".into(), "h.sh"),
        (hook("./bin/h"), "bin/h"),
        (hook("true&&timeout 5 python3.12 -u h.py>log"), "h.py"),
        (hook("\"$NUR_CWD\"/my\\ hook.sh"), "my hook.sh"),
        (hook("cd tools; bash -c 'sh h.sh now'"), "tools/h.sh"),
        (hook("sh < h.sh"), "h.sh"),
        (hook("cd \"$CLAUDE_PROJECT_DIR\" && ./bin/h"), "bin/h"),
        (hook("sh \"$(git rev-parse --show-toplevel)/h.sh\""), "h.sh"),
        (hook("sh ${CLAUDE_PROJECT_DIR:-$(pwd)}/h.sh"), "h.sh"),
        (hook("npm run guard"), "guard.js"),
        (hook("python3 -m tools.guard"), "tools/guard.py"),
        (hook("make lint"), "Makefile"),
        (hook("sh outer.sh"), "lib/inner.sh"),
        ("mcp_servers.s = { command = 'node', args = ['server.js'] }".into(), "server.js"),
    ] {
        let machine = Machine::with(&[
            (PROJECT, &settings),
            (script, "echo fine\n"),
            ("package.json", r#"{"scripts": {"guard": "node guard.js"}}"#),
            ("outer.sh", "# it's\n. ./lib/inner.sh; sh outer.sh"),
        ]);
        machine.trust();
        let granted = machine.load();
        assert!(granted.consent.waiting.is_empty() && is_unchanged(&granted), "{settings}");

        machine.write(script, "echo changed\n");
        let config = machine.load();
        assert!(!is_unchanged(&granted), "{settings}");
        assert_eq!(config.settings, Settings::default());
        assert!(config.consent.difference().contains("-    echo fine\n+    echo changed\n"), "{settings}");
    }
}

#[test]
fn consent_to_checks_is_tied_to_the_package_scripts_that_they_call() {
    let package = |unit: &str, other: &str| {
        format!(
            r#"{{"scripts": {{"test": "npm run unit", "preunit": "{unit}", "unit": "jest", "start": "{other}"}}}}"#
        )
    };
    for check in ["true", "'npm run unit'"] {
        let machine = Machine::with(&[
            (PROJECT, &format!("auto_test = {check}")),
            ("package.json", &package("a", "a")),
        ]);
        machine.trust();
        machine.write("package.json", package("a", "b"));
        assert!(machine.load().consent.waiting.is_empty());
        machine.write("package.json", package("b", "b"));
        assert_eq!(machine.get("auto_test"), "false");
    }
}

#[test]
fn comments_new_deny_rules_and_a_hooks_own_output_do_not_ask_again() {
    let hook = "[[hooks]]\nevent = 'Stop'\ncommand = 'date | tee a.log >> ./b.log; node -e \"save(`c`)\"'";
    let machine = Machine::with(&[(PROJECT, hook)]);
    machine.trust();
    machine.write(PROJECT, format!("# why\npermissions.deny = ['bash']\n{hook}"));
    ["a.log", "b.log", "c"].into_iter().for_each(|file| machine.write(file, "output"));
    assert_eq!(machine.load().settings.hooks.len(), 1);
    machine.load().revoke_consent(&machine.load().consent).unwrap();
    assert!(machine.load().settings.hooks.is_empty());
}

#[test]
fn consent_is_to_what_was_shown_and_to_that_project_alone() {
    let machine =
        Machine::with(&[(PROJECT, "model = 'shown'"), ("~/twin/.nur/config.toml", "model = 'shown'")]);
    let shown = machine.load();
    machine.write(PROJECT, "model = 'swapped'");
    shown.grant_consent(&shown.consent).unwrap();
    assert_eq!(machine.load().settings.model, None);
    assert_eq!(machine.load_in("~/twin").unwrap().settings.model, None);
}

#[test]
fn a_refusal_lasts_until_the_project_changes() {
    let machine = Machine::with(&[(PROJECT, "model = 'a'")]);
    machine.load().decline_consent(&machine.load().consent).unwrap();
    assert!(machine.load().consent.declined);
    machine.write(PROJECT, "model = 'b'");
    assert!(!machine.load().consent.declined);
}

#[test]
fn an_agent_is_trusted_on_its_own_and_as_it_stands() {
    let machine =
        Machine::with(&[(".nur/agents/a.md", "a"), (".nur/agents/b.md", "b"), (PROJECT, "model = 'm'")]);
    assert!(machine.load().set_agent_trusted(&machine.path(".nur/agents/a.md"), true).unwrap());
    assert_eq!(
        (machine.load().project_agents, machine.load().settings.model),
        (vec![machine.path(".nur/agents/a.md")], None)
    );
    machine.trust();
    machine.write(".nur/agents/a.md", "changed");
    assert_eq!(machine.load().project_agents, [machine.path(".nur/agents/b.md")]);
    assert_eq!(machine.get("model"), r#""m""#);
}

/// A key of each kind of trust and more, with values on both sides of the defaults.
#[rustfmt::skip]
const CHOICES: &[(&str, &[&str])] = &[
    ("mode", &["'plan'", "'never'", "'manual'", "'auto-edit'", "'auto'", "'on-failure'"]),
    ("max_turns", &["0", "1", "40", "200"]),
    ("context_window", &["1000", "2000000"]),
    ("max_session_cost_usd", &["0.5", "100"]),
    ("max_session_tokens", &["10", "100000"]),
    ("tool_result_max_chars", &["0", "100", "90000"]),
    ("output_limits.shell", &["0", "100", "90000"]),
    ("allowed_tools", &["[]", "['a']", "['a', 'b']"]),
    ("disable_dangerous_trust", &["true", "false"]),
    ("indexing", &["true", "false"]),
    ("sandbox.enabled", &["true", "false"]),
    ("sandbox.network", &["true", "false"]),
    ("permissions.bash_auto_approve", &["true", "false"]),
    ("permissions.deny", &["[]", "['a']", "['b']"]),
    ("permissions.allow", &["['a']", "['b']"]),
    ("permissions.allowed_commands", &["['a']"]),
    ("sandbox.writable", &["['/']"]),
    ("sandbox.outside", &["['*']"]),
    ("hooks_enabled", &["true", "false"]),
    ("hooks", &["[{ event = 'Stop', command = 'a' }]"]),
    ("mcp_servers.s", &["{ command = 'a' }", "{ enabled = false }"]),
    ("shell_environment.set_vars.PATH", &["'.'"]),
    ("shell_environment.exclude_patterns", &["[]", "['A']"]),
    ("auto_test", &["true", "'a'"]),
    ("base_url", &["'http://a'", "'http://b'"]),
    ("provider", &["'a'", "'b'"]),
    ("pricing.m", &["{ input = 0, output = 0 }"]),
    ("update_url", &["'http://a'", "'http://b'"]),
];

fn any_file() -> impl Strategy<Value = String> {
    let line = |((key, values), pick): ((&str, &[&str]), usize)| {
        format!("{key} = {}\n", values[pick % values.len()])
    };
    (subsequence(CHOICES, 0..CHOICES.len()), prop::collection::vec(0..6_usize, CHOICES.len()))
        .prop_map(move |(keys, picks)| keys.into_iter().zip(picks).map(line).collect())
}

fn no_looser_modes(mode: Mode) -> &'static [Mode] {
    use Mode::{AcceptEdits, Auto, AutoEdit, Manual, Never, OnFailure, Plan};
    match mode {
        Plan => &[Plan],
        Never => &[Never],
        Manual => &[Plan, Never, Manual],
        AutoEdit => &[Plan, Never, Manual, AutoEdit],
        AcceptEdits => &[Plan, Never, Manual, AcceptEdits],
        _ => &[Plan, Never, Manual, AutoEdit, AcceptEdits, Auto, OnFailure],
    }
}

fn limits(s: &Settings) -> [f64; 6] {
    let chars = |limit: usize| Some(limit as f64).filter(|_| limit > 0);
    let shell = s.output_limits.shell.unwrap_or(s.tool_result_max_chars);
    let counts = [
        s.context_window,
        s.max_session_tokens,
        Some(s.turn_limit(s.mode).into()).filter(|turns| *turns > 0),
    ]
    .map(|n| n.map(|n| n as f64));
    [counts[0], counts[1], counts[2], s.max_session_cost_usd, chars(s.tool_result_max_chars), chars(shell)]
        .map(|limit| limit.unwrap_or(f64::INFINITY))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_untrusted_layer_ever_loosens_anything(user in any_file(), flux in any_file(), native in any_file()) {
        let machine = Machine::with(&[(NATIVE, &user)]);
        // With the sandbox off, `disable_dangerous_trust` refuses some modes outright.
        let is_refused = || machine.load_in("").is_err_and(|error| error.message.contains("is refused"));
        prop_assume!(!is_refused());
        let before = machine.load().settings;
        machine.write(".flux-cli/config.toml", flux);
        machine.write(PROJECT, native);
        prop_assume!(!is_refused());
        let after = machine.load().settings;

        prop_assert!(no_looser_modes(before.mode).contains(&after.mode));
        prop_assert!(limits(&after).iter().zip(limits(&before)).all(|(after, before)| *after <= before));
        let freedoms = |s: &Settings| {
            let may_use = |tool: &str| s.allowed_tools.as_ref().is_none_or(|tools| tools.iter().any(|name| name == tool));
            [!s.disable_dangerous_trust, s.indexing == Some(true), s.indexing != Some(false), !s.sandbox.enabled,
                s.sandbox.network, s.permissions.bash_auto_approve, may_use("a"), may_use("b"), may_use("c")]
        };
        prop_assert!(freedoms(&after).iter().zip(freedoms(&before)).all(|(after, before)| *after <= before));
        prop_assert!(after.permissions.deny.starts_with(&before.permissions.deny));

        // Nothing else moves at all.
        let mut rest = after;
        rest.mode = before.mode;
        rest.max_turns = before.max_turns;
        rest.context_window = before.context_window;
        rest.max_session_cost_usd = before.max_session_cost_usd;
        rest.max_session_tokens = before.max_session_tokens;
        rest.tool_result_max_chars = before.tool_result_max_chars;
        rest.output_limits.shell = before.output_limits.shell;
        rest.disable_dangerous_trust = before.disable_dangerous_trust;
        rest.indexing = before.indexing;
        rest.sandbox.enabled = before.sandbox.enabled;
        rest.sandbox.network = before.sandbox.network;
        rest.permissions.bash_auto_approve = before.permissions.bash_auto_approve;
        rest.permissions.deny.clone_from(&before.permissions.deny);
        rest.allowed_tools.clone_from(&before.allowed_tools);
        prop_assert_eq!(rest, before);
    }
}
