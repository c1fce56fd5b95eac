//! What a person is told about a mistake.

use std::os::unix::fs::symlink;

use crate::{FLUX, LURUS, Machine, NATIVE};

#[test]
fn a_mistake_names_the_file_the_line_the_key_and_what_is_allowed() {
    #[rustfmt::skip]
    let rows = [
        (NATIVE, "\nmax_turns = -1", ":2: `max_turns` must be a whole number"),
        (NATIVE, "max_turns = 99999999999999999999", ":1: `max_turns` must be a whole number"),
        (NATIVE, "context_window = 999", ":1: `context_window` must be a whole number from 1000 to 2000000"),
        (NATIVE, "max_session_cost_usd = nan", ":1: `max_session_cost_usd` must be a number, 0 or more"),
        (NATIVE, "reasoning_effort = 'hgih'", "`xhigh`, `max`, not `hgih`; did you mean `high`?"),
        (NATIVE, "stream = 'maybe'", ":1: `stream` must be true or false"),
        (NATIVE, "base_url = 'localhost:8000'", ":1: `base_url` must be a URL that starts with http:// or https://"),
        (NATIVE, "base_url = '${GATEWAY}/v1'", ":1: `base_url` uses the variable GATEWAY, which is not set"),
        (NATIVE, "a = 1\napi_key = \"hush", ":2: invalid TOML"),
        (NATIVE, "[permissions]\ndenny = []", ":2: unknown key `permissions.denny`; did you mean `deny`?"),
        (NATIVE, "[permisions]\ndeny = []", ":1: unknown key `permisions`; did you mean `permissions`?"),
        (NATIVE, "deny = ['bash']", ":1: unknown key `deny`; rules go under `permissions`"),
        (NATIVE, "[[hook]]\ncommand = 'a'", ":1: unknown key `hook`; did you mean `hooks`?"),
        (NATIVE, "[[hooks]]\nevent = 'Stop'\ncomand = 'a'", ":3: unknown key `hooks.comand`; did you mean `command`?"),
        (NATIVE, "[[hooks]]\nevent = 'Stop'\ncommand = 'a'\nmatcher = '('", "`(` is not a regular expression"),
        (NATIVE, "mode = 'yolo'\ndisable_dangerous_trust = true", ":1: the mode `yolo` is refused"),
        ("~/.nur/permissions.toml", "Deny = []", ":1: unknown key `permissions.Deny`; did you mean `deny`?"),
        ("~/.nur/permissions.toml", "deny = [\n'git push']", ":2: `permissions.deny` has `git push`, which names no tool"),
        ("~/.nur/permissions.toml", "deny = ['bash:']", "whose pattern is empty"),
        ("~/.nur/permissions.toml", "deny = ['./run.sh']", "which names no tool"),
        ("~/.nur/hooks.toml", "pretool = 'a'", ":1: unknown key `pretool`; did you mean `pre_tool`?"),
        (FLUX, "[model]\ntemperature = 2.1", ":2: `model.temperature` must be a number from 0.0 to 2.0, not 2.1"),
        (FLUX, "[approval]\npolcy = 'never'", ":2: unknown key `approval.polcy`; did you mean `policy`?"),
        (FLUX, "cwd = '/no/such/place'", ":1: `cwd` must be a directory that exists"),
        (FLUX, "[[hooks]]\ntrigger = 'on_error'\ncommand = 'a'\nscript = 'b'", ":1: `hooks` takes either `command` or `script`, not both"),
        (FLUX, "[[hooks]]\ntrigger = 'on_error'", ":1: `hooks` needs one of `command`, `script` and `url`"),
        (FLUX, "[mcp_servers.s]\ncommand = 'a'\nurl = 'http://h'", ":1: `mcp_servers.s` takes either `command` or `url`, not both"),
        (FLUX, "[mcp_servers.s]\nargs = []", ":1: `mcp_servers.s` needs either `command` or `url`"),
        (LURUS, "{\n/* why\n*/ \"a\": nul}", ":3: invalid JSON"),
        (LURUS, "{\n\"costLimit\": -1}", ":2: `costLimit` must be a number, 0 or more, not -1"),
        (NATIVE, "model\u{a0}= 'm'", "the line has a no-break space"),
        (NATIVE, "model = “m”", "the line has curly quotes"),
        (LURUS, "[]", ":1: the file must be a table"),
        (LURUS, r#"{"permissions": {"deniedCommand": []}}"#, "did you mean `deniedCommands`?"),
        (LURUS, r#"{"deniedCommands": []}"#, "`deniedCommands` belongs inside `permissions`"),
        (LURUS, r#"{"hooks": {"PreToolUs": [{}]}}"#, "did you mean `PreToolUse`?"),
        (LURUS, r#"{"hooks": {"Stop": [{"hooks": [{"type": "http"}]}]}}"#, "needs a `url`"),
        (LURUS, r#"{"hooks": {"Stop": [{"hooks": [{"url": "http://h", "headers": {"HOST": "x"}}]}]}}"#, "the header `HOST`"),
    ];
    for (file, text, expected) in rows {
        let machine = Machine::with(&[(file, text)]);
        // Only nur's own files can stop it.
        let error =
            if file.starts_with("~/.nur") { machine.error() } else { machine.load().warnings[0].to_string() };
        assert!(error.starts_with(machine.path(file).to_str().unwrap()), "{error}");
        assert!(error.contains(expected) && !error.contains("hush"), "{text}\n{error}");
    }
}

#[test]
fn an_unknown_or_retired_key_is_a_warning_that_names_the_right_one() {
    for (file, text, expected) in [
        (NATIVE, "max_turn = 3", ":1: unknown key `max_turn`; did you mean `max_turns`?"),
        (NATIVE, "[sandbox]\nnetwrok = true", ":2: unknown key `sandbox.netwrok`; did you mean `network`?"),
        (NATIVE, "api_key = '${NOWHERE}'", "uses the variable NOWHERE, which is not set"),
        (LURUS, r#"{"displaycost": true}"#, "did you mean `displayCost`?"),
        (LURUS, r#"{"costWarningThreshold": 1}"#, "has no effect; use `costLimit`"),
        (LURUS, r#"{"mode": "yolo"}"#, "has no effect; use `--mode`"),
        (LURUS, r#"{"blockedPaths": []}"#, "has no effect; use `permissions.deny`"),
        (".lurus/settings.json", r#"{"model": "m"}"#, "has no effect in a project's file"),
        (".lurusrc", "", "is not read"),
        (".nur/config.toml", "\"a\\u001b[2J\" = 1", "unknown key `a\\u{1b}[2J`"),
    ] {
        let config = Machine::with(&[(file, text)]).load();
        assert!(config.warnings[0].to_string().contains(expected), "{text}: {}", config.warnings[0]);
        assert_eq!(config.settings.model, None);
    }
}

#[test]
fn a_flag_or_variable_is_named_as_the_origin_of_its_error() {
    let error = |words| Machine::with(&[]).given(words).error();
    assert_eq!(error("--max_turn=3"), "--set: unknown key `max_turn`; did you mean `max_turns`?");
    assert!(error("NUR_BASE_URL=nowhere").starts_with("NUR_BASE_URL: `base_url` must be a URL"));
    assert!(error("--permissions.deny=[bash]").contains("must be a list of quoted values"));
}

#[test]
fn a_file_that_is_not_small_text_is_refused_at_once() {
    let machine = Machine::with(&[]);
    for (content, expected) in [
        (b"# ok\n# caf\xe9".to_vec(), ":2: is not UTF-8"),
        (vec![b' '; 5 << 20], "larger than the limit of 4 MiB"),
    ] {
        machine.write(NATIVE, content);
        assert!(machine.error().contains(expected), "{}", machine.error());
    }
    machine.write(NATIVE, "");
    machine.write(LURUS, format!("{{\"a\": {}{}}}", "[".repeat(99), "]".repeat(99)));
    symlink(machine.path(".git"), machine.path(".mcp.json")).unwrap();
    let summary = machine.summary();
    assert!(
        summary.contains("nested more than 32") && summary.contains("is not a regular file"),
        "{summary}"
    );
}

#[test]
fn a_bad_item_in_another_products_file_costs_only_itself() {
    let servers = r#"{"a": {"url": "YOUR_URL"}, "b": {"type": "local", "command": ["run", "b"]}, "c": {"type": "ws", "url": "wss://h"}}"#;
    let hooks = r#"{"Nonsense": [{"hooks": []}], "SubagentStart": [{"hooks": [{"type": "http"}, {"command": "a"}]}]}"#;
    let machine = Machine::with(&[(".mcp.json", servers), (".lurus/hooks.json", hooks)]).trusted();
    assert_eq!(machine.get("mcp_servers"), r#"{ b = { type = "stdio", command = "run", args = ["b"] } }"#);
    assert_eq!(machine.get("hooks"), r#"[{ event = "SubagentStart", command = "a" }]"#);
    assert_eq!(machine.load().warnings.len(), 4);
}

#[test]
fn a_flux_key_is_not_kept_without_the_address_that_it_was_meant_for() {
    for url in ["gateway", "${UNSET}/v1"] {
        let machine = Machine::with(&[(FLUX, &format!("api_key = 'k'\nbase_url = '{url}'\nstream = false"))]);
        assert_eq!(
            [machine.get("api_key"), machine.get("base_url"), machine.get("stream")],
            ["(unset)", "(unset)", "false"]
        );
    }
}

#[test]
fn work_that_runs_no_agent_can_go_on_without_a_broken_file() {
    let machine = Machine::with(&[
        (NATIVE, "max_turns = '"),
        (".nur/config.toml", "deny = 1"),
        ("~/.nur/permissions.toml", "deny = ['grep']"),
    ]);
    let env = machine.variables.iter().cloned().collect();
    let config = nur_config::load_what_works(&machine.path(""), &env, &machine.overrides).unwrap();
    assert_eq!([config.broken.len(), config.settings.permissions.deny.len()], [2, 1]);
}

#[test]
fn disable_dangerous_trust_refuses_auto_with_no_sandbox() {
    let machine =
        || Machine::with(&[(NATIVE, "disable_dangerous_trust = true")]).given("--sandbox.enabled=false");
    assert!(machine().given("--mode=auto").error().contains("with the sandbox off is refused"));
    assert_eq!(machine().get("mode"), r#""manual""#);
}
