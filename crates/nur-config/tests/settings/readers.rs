//! Every key of each product, and each file as people really save it.

use std::time::Duration;

use nur_config::{HookAction, HookEvent, McpTransport, inline};

use crate::{FLUX, LURUS, Machine, NATIVE};

const RULES: &str = "~/.nur/permissions.toml";
const HOOKS: &str = "~/.nur/hooks.toml";

/// The file, its text, the key that it sets, and the value.
#[rustfmt::skip]
const KEYS: &[(&str, &str, &str, &str)] = &[
    (NATIVE, "provider = ' OpenAI '", "provider", r#""openai""#),
    (NATIVE, "model = 'm'", "model", r#""m""#),
    (NATIVE, "base_url = 'http://h/v1'", "base_url", r#""http://h/v1""#),
    (NATIVE, "reasoning_effort = 'XHigh'", "reasoning_effort", r#""xhigh""#),
    (NATIVE, "max_turns = 200", "max_turns", "200"),
    (NATIVE, "stream = false", "stream", "false"),
    (NATIVE, "context_window = 2_000_000", "context_window", "2000000"),
    (NATIVE, "tool_result_max_chars = 0", "tool_result_max_chars", "0"),
    (NATIVE, "max_session_cost_usd = 5", "max_session_cost_usd", "5.0"),
    (NATIVE, "max_session_tokens = 500000", "max_session_tokens", "500000"),
    (NATIVE, "compact_keep_user_turns = 2", "compact_keep_user_turns", "2"),
    (NATIVE, "compact_tool_body_max_chars = 0", "compact_tool_body_max_chars", "0"),
    (NATIVE, "poor_mode = true", "poor_mode", "true"),
    (NATIVE, "ecosystem_auto_ensure = false", "ecosystem_auto_ensure", "false"),
    (NATIVE, "[pricing.'gpt-4.1']\ninput = 2\noutput = 8", "pricing.gpt-4.1.output", "8.0"),
    (NATIVE, "[sandbox]\nnetwork = true\nmax_turns = 7", "max_turns", "7"),
    (RULES, "deny = ['bash:rm -rf *']", "permissions.deny", r#"["bash:rm -rf *"]"#),
    (RULES, "ask = [' bash: npm publish* ']", "permissions.ask", r#"["bash:npm publish*"]"#),
    (RULES, "allow = ['grep']", "permissions.allow", r#"["grep"]"#),
    (HOOKS, "pre_tool = 'a'\npost_tool = ''", "hooks", r#"[{ event = "PreToolUse", command = "a", timeout_ms = 5000.0 }]"#),
    (HOOKS, "post_tool = 'b'\ntimeout_ms = 9", "hooks", r#"[{ event = "PostToolUse", command = "b", timeout_ms = 9.0 }]"#),
    (LURUS, r#"{"model": "m"}"#, "model", r#""m""#),
    (LURUS, r#"{"disableDangerousTrust": true}"#, "disable_dangerous_trust", "true"),
    (LURUS, r#"{"disableBypassPermissions": true}"#, "disable_dangerous_trust", "true"),
    (LURUS, r#"{"displayCost": false}"#, "display_cost", "false"),
    (LURUS, r#"{"costLimit": 2.5}"#, "max_session_cost_usd", "2.5"),
    (LURUS, r#"{"truncateToolOutput": 9000}"#, "tool_result_max_chars", "9000"),
    (LURUS, r#"{"truncateToolOutput": 9000}"#, "output_limits.read", "9000"),
    (LURUS, "{}", "output_limits.search", "25000"),
    (LURUS, r#"{"autoLint": true}"#, "auto_lint", "true"),
    (LURUS, r#"{"autoTest": "make check"}"#, "auto_test", r#""make check""#),
    (LURUS, r#"{"indexing": false}"#, "indexing", "false"),
    (LURUS, r#"{"modelAliases": {"révision": "m"}}"#, "model_aliases.révision", r#""m""#),
    (LURUS, r#"{"permissions": {"allow": ["Bash(npm test:*)"]}}"#, "permissions.allow", r#"["Bash:npm test *"]"#),
    (LURUS, r#"{"permissions": {"deny": ["WebFetch(domain:a.test)"]}}"#, "permissions.deny", r#"["net:a.test"]"#),
    (LURUS, r#"{"permissions": {"deny": ["bash:git\u00a0push"]}}"#, "permissions.deny", r#"["bash:git push"]"#),
    (LURUS, r#"{"disableDangerousTrust": true, "disableBypassPermissions": false}"#, "disable_dangerous_trust", "true"),
    (NATIVE, "shell_environment.set_vars.GH_PAT = '/hush'", "shell_environment.set_vars.GH_PAT", r#""********""#),
    (LURUS, r#"{"permissions": {"deny": ["Write"], "deny": ["Edit"]}}"#, "permissions.deny", r#"["Write", "Edit"]"#),
    (LURUS, r#"{"permissions": {"allowedCommands": ["ls *"]}}"#, "permissions.allowed_commands", r#"["ls *"]"#),
    (LURUS, r#"{"permissions": {"deniedCommands": ["git push"]}}"#, "permissions.denied_commands", r#"["git push"]"#),
    (LURUS, r#"{"permissions": {"bashAutoApprove": true}}"#, "permissions.bash_auto_approve", "true"),
    (LURUS, r#"{"mcpServers": {"s": {"command": "c", "disabled": true}}}"#, "mcp_servers.s.enabled", "false"),
    (LURUS, r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "a"}]}]}}"#, "hooks", r#"[{ event = "Stop", command = "a" }]"#),
    (LURUS, r#"{"globalHooks": {"Stop": [{"matcher": "*", "hooks": [{"command": "a"}]}]}}"#, "hooks", r#"[{ event = "Stop", command = "a" }]"#),
    (LURUS, r#"{"projectHooks": {"stop": [{"hooks": [{"command": "a"}]}]}}"#, "hooks", r#"[{ event = "Stop", command = "a" }]"#),
    (FLUX, "api_key = 'sk-1'", "api_key", r#""********""#),
    (FLUX, "base_url = 'https://h/v1'", "base_url", r#""https://h/v1""#),
    (FLUX, "[model]\nname = 'm'", "model", r#""m""#),
    (FLUX, "[model]\ntemperature = 0", "temperature", "0.0"),
    (FLUX, "[model]\ncontext_window = 256000", "context_window", "256000"),
    (FLUX, "[model]\nmax_turns = 100", "max_turns", "100"),
    (FLUX, "[approval]\npolicy = 'On-Failure'", "mode", r#""on-failure""#),
    (FLUX, "approval = 'auto-edit'", "mode", r#""auto-edit""#),
    (FLUX, "[model]\napproval = 'never'", "mode", r#""never""#),
    (FLUX, "[shell_environment]\nignore_default_excludes = true", "shell_environment.ignore_default_excludes", "true"),
    (FLUX, "[shell_environment]\nexclude_patterns = ['A*']", "shell_environment.exclude_patterns", r#"["A*"]"#),
    (FLUX, "[shell_environment]\nset_vars = { A = 'b' }", "shell_environment.set_vars.A", r#""b""#),
    (NATIVE, "[shell_environment]\nhooks_enabled = false", "hooks_enabled", "false"),
    (FLUX, "[mcp_servers.s]\nurl = 'https://h/'\ncwd = '~'", "cwd", r#""~""#),
    (LURUS, r#"{"truncateToolOutput": 200000}"#, "tool_result_max_chars", "80000"),
    (LURUS, r#"{/* cents */ "costLimit": 0.5,}"#, "max_session_cost_usd", "0.5"),
    (FLUX, "allowed_tools = ['grep']", "allowed_tools", r#"["grep"]"#),
    (FLUX, "developer_instructions = '''a\nb'''", "developer_instructions", r#""a\nb""#),
    (FLUX, "user_instructions = 'u'", "user_instructions", r#""u""#),
    (FLUX, "cwd = '~'", "cwd", r#""~""#),
    (FLUX, "[[hooks]]\ntrigger = 'after_agent'\ncommand = 'a'", "hooks", r#"[{ event = "Stop", command = "a" }]"#),
    (FLUX, "[[hooks]]\ntrigger = 'before_tool'\ncommand = 'a'", "hooks", r#"[{ event = "PreToolUse", command = "a" }]"#),
    (FLUX, "[[hooks]]\ntrigger = 'after_tool'\ncommand = 'a'", "hooks", r#"[{ event = "PostToolUse", command = "a" }]"#),
    (FLUX, "[[hooks]]\ntrigger = 'on_error'\nscript = 'a'\nenabled = false", "hooks", r#"[{ event = "Error", script = "a", enabled = false }]"#),
    (FLUX, "[mcp_servers.s]\nurl = 'https://h/'\ntool_timeout_sec = 0.5", "mcp_servers.s.tool_timeout_sec", "0.5"),
];

#[test]
fn every_key_is_read_with_its_origin_from_a_clean_file_and_from_one_saved_on_windows() {
    for (file, text, key, value) in KEYS {
        for text in [text.to_string(), format!("\u{feff}  {}  \r\n", text.replace('\n', "\r\n"))] {
            let machine = Machine::with(&[(file, &text)]);
            let config = machine.load();
            assert_eq!(inline(&config.get(key).unwrap()), *value, "{text}");
            assert_eq!(config.warnings, [], "{text}");
            let row = config
                .rows()
                .into_iter()
                .find(|row| key.starts_with(&row.key) && row.origin.path().is_some());
            assert_eq!(row.unwrap().origin.path(), Some(machine.path(file).as_path()), "{text}");
        }
    }
}

#[test]
fn each_products_example_loads_without_a_warning() {
    for (file, text) in
        [(NATIVE, include_str!("fixtures/nurcli.toml")), (LURUS, include_str!("fixtures/lurus.json"))]
    {
        assert_eq!(Machine::with(&[(file, text)]).load().warnings, []);
    }
    let config = Machine::with(&[(FLUX, include_str!("fixtures/flux.toml"))]).load();
    let settings = &config.settings;
    assert_eq!(config.warnings, []);
    assert_eq!(
        (settings.max_turns, settings.user_instructions.as_deref()),
        (Some(100), Some("Answer in French"))
    );
    assert_eq!(settings.allowed_tools, Some(vec!["read_file".into(), "grep".into()]));
    let hook = &settings.hooks[0];
    assert_eq!((hook.name.as_deref(), hook.event), (Some("greet"), HookEvent::UserPromptSubmit));
    assert_eq!(
        (&hook.action, hook.timeout),
        (&HookAction::Command("echo 'starting'".into()), Duration::from_secs(30))
    );
    let expected = McpTransport::Stdio {
        command: "npx".into(),
        args: vec!["-y".into(), "some-server".into()],
        env: [("LEVEL".into(), "debug".into())].into(),
        cwd: Some("/path/to/server".into()),
    };
    assert_eq!(settings.mcp_servers["files"].transport, Some(expected));
    assert_eq!(settings.mcp_servers["remote"].tool_timeout, Duration::from_secs(120));
    assert_eq!(config.cwd, config.workspace(), "a server's `cwd` is its own");
}

#[test]
fn an_http_hook_has_its_method_headers_and_time_out_with_variables_filled_in() {
    let hooks = r#"{"PostToolUse": [{"matcher": "Edit|Write", "hooks": [
        {"type": "HTTP", "url": "https://h/${TEAM:-all}", "method": "put", "headers": {"X-Auth": "${T}"}, "timeout": 1500}]}]}"#;
    let config = Machine::with(&[("~/.lurus/hooks.json", hooks)]).given("T=t0ken").load();
    let hook = &config.settings.hooks[0];
    let headers = [("X-Auth".into(), "t0ken".into())].into();
    assert_eq!(hook.action, HookAction::Http { url: "https://h/all".into(), method: "PUT".into(), headers });
    assert_eq!((hook.matcher.as_deref(), hook.timeout), (Some("Edit|Write"), Duration::from_millis(1500)));
    assert!(!format!("{config:?}").contains("t0ken"));
}

#[test]
fn a_users_relative_script_is_beside_the_file_and_never_in_the_project() {
    let machine = Machine::with(&[(NATIVE, "[[hooks]]\nevent = 'Stop'\nscript = 'bin/done.sh'")]);
    assert_eq!(
        machine.load().settings.hooks[0].action,
        HookAction::Script(machine.path("~/.nur/bin/done.sh"))
    );
}

#[test]
fn keys_are_masked_wherever_they_are_written() {
    let text = "api_key = 'hush'\nbase_url = 'https://u:hush@h/v1?api_key=hush'\n[providers.p]\napi_key = 'hush'\n\
        headers = { Authorization = 'Bearer hush' }\n[mcp_servers.s]\ncommand = 'c'\nenv = { GH_TOKEN = 'hush' }\n\
        args = ['--token', 'hush', '--api-key=hush', '--url', 'postgres://u:hush@db']\n\
        [shell_environment.set_vars]\nDB_PASSWORD = 'hush'\n[web_search]\napi_key = '${UNSET:-hush}'";
    let shown = format!("{:?}", Machine::with(&[(NATIVE, text)]).load());
    assert!(!shown.contains("hush") && shown.contains("postgres://u:"), "{shown}");
}

#[test]
fn a_key_inside_any_text_is_masked_and_what_a_command_does_is_not() {
    let key = "a1b2c3d4e5f6a7b8c9d0e1f2";
    for (written, shown) in [
        ("curl -H 'Authorization: Bearer hush' h".into(), "curl -H 'Authorization: Bearer ********' h"),
        ("API_TOKEN=hush ./run --password hush -v".into(), "API_TOKEN=******** ./run --password ******** -v"),
        (format!("post https://h/hooks/{key}?a=1"), "post https://h/hooks/********?a=1"),
        (format!("run -k {key} sk-proj-hushhush"), "run -k ******** ********"),
        ("send plain-words-as-key".into(), "send ********"),
        ("TOKEN= evil --key $(evil) --token ./evil".into(), "TOKEN= evil --key $(evil) --token ./evil"),
    ] {
        let text = format!("[[hooks]]\nevent = 'Stop'\ncommand = \"{written}\"");
        let machine = Machine::with(&[(NATIVE, &text)]).given("NUR_API_KEY=plain-words-as-key");
        assert_eq!(machine.load().get("hooks").unwrap()[0]["command"], shown);
    }
}

#[test]
fn another_products_switch_turns_off_only_its_own_hooks() {
    let flux = "hooks_enabled = false\n[[hooks]]\ntrigger = 'before_tool'\ncommand = 'theirs'";
    let config = Machine::with(&[(FLUX, flux), (HOOKS, "pre_tool = 'ours'")]).load();
    assert_eq!(config.settings.active_hooks().map(|hook| hook.label()).collect::<Vec<_>>(), ["ours"]);
}
