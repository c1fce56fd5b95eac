//! Settings through the command line and during a session.

use nur_testkit::{Context, Reply, nur_binary};

#[test]
fn show_gives_each_value_with_its_origin_and_no_key() {
    let test = Context::new();
    let flux = test.write(".flux-cli/config.toml", "[model]\ntemperature = 0.5\nmax_turns = 9\n");
    test.config("api_key = 'hush-hush'\nreasoning_effort = 'Low'");
    let shown = test.run(&["config", "show", "--trust", "--mode", "plan"]).success().stdout;
    let origin = |assignment: &str| {
        let line = shown.lines().find(|line| line.starts_with(assignment)).expect(assignment);
        line.rsplit("# ").next().unwrap().to_owned()
    };
    assert_eq!(origin("max_turns = 9"), format!("{}:3", flux.display()));
    assert!(origin("reasoning_effort = \"low\"").ends_with(".nur/config.toml:2"));
    assert_eq!(
        [origin("model = \"mock\""), origin("mode = \"plan\""), origin("stream = true")],
        ["NUR_MODEL", "--mode", "default"]
    );
    assert!(!shown.contains("hush"));
    assert_eq!(test.run(&["config", "get", "model"]).success().stdout, "mock\n");
    assert_eq!(test.run(&["config", "schema"]).json()["properties"]["context_window"]["maximum"], 2_000_000);
}

#[test]
fn the_first_run_writes_a_file_that_shadows_nothing() {
    let test = Context::new();
    test.write("~/.lurus/settings.json", r#"{"displayCost": false}"#);
    test.run(&["config", "check"]).success();
    assert!(test.read("~/.nur/config.toml").contains("# display_cost = true"));
    assert_eq!(test.run(&["config", "get", "display_cost"]).stdout, "false\n");
}

#[test]
fn a_mistake_stops_start_up_and_config_set_repairs_it() {
    let test = Context::new();
    test.config("\nmax_turns = -5\n");
    test.run(&["-p", "hi"]).exits(2).says("config.toml:2: `max_turns` must be a whole number");
    test.run(&["config", "set", "max_turns", "few"]).exits(2).says("a whole number");
    assert!(test.requests().is_empty());
    test.run(&["config", "set", "max_turns", "50"]).success();
    test.run(&["config", "set", "max_turns", "5", "--project"]).success();
    assert_eq!(test.run(&["config", "get", "max_turns"]).stdout, "5\n");
    test.run(&["config", "unset", "--project", "max_turns"]).success();
    assert_eq!(test.run(&["config", "get", "max_turns"]).stdout, "50\n");
}

#[test]
fn saving_one_setting_keeps_placeholders_comments_and_order() {
    let test = Context::new().env_remove("NUR_API_KEY").env("TOKEN", "the-real-value");
    let before = "# mine\r\napi_key = \"${TOKEN}\"  # from the vault\r\nmax_turns = 4 # few\r\n\r\n[sandbox]\r\nnetwork = true\r\n";
    test.config(before);
    test.run(&["config", "set", "max_turns", "8"]).success();
    assert_eq!(test.read("~/.nur/config.toml"), before.replace("= 4", "= 8"));
    test.script([Reply::text("ok")]);
    test.run(&["-p", "hi"]).success();
    assert_eq!(test.last_request().key(), Some("the-real-value"));
}

#[test]
fn a_save_with_no_space_left_fails_aloud_and_leaves_the_old_file() {
    let test = Context::new();
    test.write(".nur/hooks.toml", "pre_tool = 'true'");
    test.config("max_turns = 4\n");
    test.run_with_input(&["auth", "login"], "first-key").success();
    let files = || test.sh("cd ~/.nur; find . -type f ! -name nur.log | sort | xargs cksum");
    let before = files();
    // With a file size limit of 0, every write fails as it does on a full disk.
    let nur = format!("trap '' XFSZ; ulimit -f 0; echo second-key | '{}'", nur_binary().display());
    for command in ["config set max_turns 8", "auth login", "trust"] {
        let told = test.sh(&format!("({nur} {command} 2>&1; echo exit $?) | cat"));
        assert!(told.contains("could not save") && told.ends_with("exit 1\n"), "{command}: {told}");
    }
    assert_eq!(files(), before);
}

#[test]
fn an_edit_applies_from_the_next_prompt_and_a_broken_file_leaves_the_last_good_rules() {
    let test = Context::new().env_remove("NUR_MODEL");
    test.config("model = 'mock'");
    test.script([
        Reply::text("first answer"),
        Reply::text("second answer"),
        Reply::bash("touch made"),
        Reply::text("third answer"),
    ]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("one").wait_for_done("first answer");

    test.config("model = 'mock-large'\n[permissions]\ndeny = ['bash:touch *']");
    terminal.submit("two").wait_for_done("second answer");
    assert_eq!(test.last_request().model(), "mock-large");

    test.config("model = 'mock'\n[permissions\n");
    terminal.submit("three").wait_for_done("third answer");
    assert!(terminal.history().replace('\n', "").contains("config.toml:2"), "{}", terminal.history());
    assert!(!test.exists("made") && test.last_request().model() == "mock-large");
}

#[test]
fn the_config_command_shows_and_saves() {
    let test = Context::new();
    test.run(&["-p", "/config set max_turns 7"]).success().says("max_turns = 7");
    test.run(&["-p", "/config"]).success().says("| `max_turns` | `7` | `~/.nur/config.toml` |");
    test.run(&["-p", "/config get max_turn"]).exits(2).says("did you mean `max_turns`?");
}

#[test]
fn a_value_that_would_stop_every_start_is_not_saved() {
    let test = Context::new();
    test.config("disable_dangerous_trust = true");
    for (key, value) in [("cwd", "/no/such/place"), ("mode", "yolo")] {
        test.run(&["config", "set", key, value]).exits(2).says("not saved");
        test.run(&["config", "check"]).success();
    }
}

#[test]
fn a_rule_for_a_misspelt_tool_is_pointed_out() {
    let test = Context::new();
    test.config("allowed_tools = ['raed_file', 'shell']\npermissions.deny = ['bsh:rm *', 'Edit', 'mcp__db']");
    let run = test.run(&["config", "check"]).success().says("did you mean `bash`?").says("`read_file`?");
    assert_eq!(run.stderr.lines().count(), 2);
}
