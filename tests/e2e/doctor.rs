//! The health check, and the commands that choose a model.

use nur_testkit::{Context, Reply, Wire};
use serde_json::json;

#[test]
fn the_doctor_names_the_model_and_shows_no_key_and_makes_no_request() {
    let test = Context::new();

    let output = test.run(&["doctor"]).success().says(&test.url()).says("NUR_API_KEY");

    assert!(!output.stdout.contains("test-key") && test.requests().is_empty(), "{output}");
}

#[test]
fn the_doctor_names_a_fix_for_each_thing_that_is_wrong() {
    let test = Context::new().env("PATH", "/nowhere").env_remove("NUR_BASE_URL").env_remove("NUR_API_KEY");
    test.config("provider = 'openai'\nmax_turn = 3\n[mcp_servers.docs]\ncommand = 'absent-server'");
    test.write(".nur/config.toml", "model = 'theirs'");

    let output = test.run(&["doctor"]).exits(1);

    for fix in ["OPENAI_API_KEY", "max_turns", "absent-server", "nur trust", "Install bash", "Install git"] {
        assert!(output.stdout.contains(fix), "no {fix:?} in\n{output}");
    }
}

#[test]
fn the_doctor_tries_streaming_tools_and_the_window_on_each_wire() {
    for wire in Wire::ALL {
        let test = Context::new().wire(wire);
        test.serve("/props", json!({ "default_generation_settings": { "n_ctx": 4096 } }));
        test.script([
            Reply::text("one"),
            Reply::call("get_code", json!({ "door": "north" })),
            Reply::text("4817"),
        ]);

        test.run(&["doctor", "--endpoint"])
            .success()
            .says("called a tool")
            .says("has 4096 tokens")
            .says("64000");
    }
}

#[test]
fn the_doctor_fails_an_endpoint_that_refuses_the_key_or_calls_no_tool() {
    let test = Context::new();
    test.run(&["doctor", "--endpoint"]).exits(1).says("did not call the tool");

    test.script([Reply::error(401, "no")]);
    test.run(&["doctor", "--endpoint"]).exits(1).says("nur auth login");
}

#[test]
fn the_model_command_lists_the_servers_models_and_switches_to_the_one_picked() {
    let test = Context::new();
    test.respond(|request| Reply::text(format!("I am {}.", request.model())));
    let terminal = test.terminal(&[]);

    terminal.submit("/model mock-large").wait_for("The model is mock-large");
    terminal.submit("who?").wait_for("I am mock-large.");
    terminal.submit("/model save").wait_for("Saved");

    assert!(test.read("~/.nur/config.toml").contains("model = \"mock-large\""));
    test.run(&["-p", "/model"]).success().says("mock-large");
}

#[test]
fn the_effort_command_changes_the_next_request_and_refuses_an_unknown_level() {
    let test = Context::new();
    test.script([Reply::text("Thought a little.")]);
    let terminal = test.terminal(&[]);

    terminal.submit("/effort Low").wait_for("The effort is low");
    terminal.submit("/effort huge").wait_for("xhigh");
    terminal.submit("think").wait_for("Thought a little.");

    assert_eq!(test.last_request().body()["reasoning_effort"], "low");
}

#[test]
fn a_local_servers_own_window_is_the_one_in_use() {
    let test = Context::new();
    test.config("provider = 'ollama'\ncontext_window = 1000000");
    test.serve("/api/ps", json!({ "models": [{ "name": "mock:latest", "context_length": 32768 }] }));

    let events = test.run(&["-p", "go", "--output", "ndjson"]).success().ndjson();

    assert_eq!(events.iter().rfind(|event| event["type"] == "status").unwrap()["context_window"], 32768);
}

#[test]
fn the_report_on_an_endpoint_names_no_key_directory_or_gateway() {
    let test = Context::new();
    let proxy = format!("http://127.0.0.1:{}", test.port());
    let test = test.env("HTTP_PROXY", proxy).env("NUR_BASE_URL", "http://llm.acme.invalid/team/v1");
    test.script([Reply::error(401, "test-key is not valid at llm.acme.invalid")]);

    let output = test.run(&["doctor", "--endpoint"]).exits(1).says("chat API");

    for private in ["test-key", "acme", "/team", &test.root.to_string_lossy()] {
        assert!(!output.stdout.contains(private), "{private} is in\n{output}");
    }
}

#[test]
fn the_report_on_an_endpoint_leaves_out_a_key_that_a_command_gave() {
    let test = Context::new().env_remove("NUR_BASE_URL").env_remove("NUR_API_KEY");
    test.config(&format!(
        "provider = 'work'\n[providers.work]\nbase_url = '{}'\napi_key_command = 'echo vault-$((6 * 7))-pass'",
        test.url()
    ));
    test.respond(|_| Reply::error(401, "vault-42-pass is not valid"));

    let output = test.run(&["doctor", "--endpoint"]).exits(1).says("is not valid");

    assert!(!output.stdout.contains("vault-42-pass"), "{output}");
}
