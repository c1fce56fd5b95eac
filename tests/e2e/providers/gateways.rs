//! The vendors' variables, key commands, and more than one provider in a session.

use nur_testkit::{Context, Host, Reply, Server, Wire};
use serde_json::json;

use super::{ask, unconfigured};

const KEY: &str = "sk-paired-0123456789abcdef";

/// Saves a key as if no variable were set.
fn save_key(test: &Context, provider: &str) {
    let saved = json!({ "providers": { provider: { "api_key": "sk-saved-0123456789abcdef" } } });
    test.write("~/.nur/auth.json", saved.to_string());
}

#[test]
fn a_gateway_in_the_vendors_variable_gets_the_request_and_only_its_paired_key() {
    for (provider, url, key, header, value) in [
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "authorization", format!("Bearer {KEY}")),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "x-api-key", KEY.into()),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "authorization", format!("Bearer {KEY}")),
    ] {
        let test = unconfigured();
        let gateway = test.url().replace("/v1", "/llm");
        let test = test.env(url, gateway).env(key, KEY);
        ask(&test).success();
        assert_eq!(test.last_request().header(header), Some(value.as_str()));
        assert!(["/llm/responses", "/llm/v1/messages"].contains(&test.last_request().path.as_str()));

        save_key(&test, provider);
        let test = test.env_remove(key);
        ask(&test).success();
        assert_eq!(test.last_request().key(), None);
        let test = test.env("NUR_API_KEY", "sk-general-0123456789");
        test.run(&["-p", "go", "--provider", provider]).success();
        assert_eq!(test.last_request().key(), None);
    }
}

#[test]
fn anthropics_custom_headers_go_to_its_gateway_and_nowhere_else() {
    let test = unconfigured();
    let gateway = test.url();
    let headers = format!("X-Team: search\r\nX-Gateway-Key: Bearer {KEY}\n");
    let test = test.env("ANTHROPIC_BASE_URL", &gateway).env("ANTHROPIC_API_KEY", "k");
    let test = test.env("ANTHROPIC_CUSTOM_HEADERS", headers);
    test.write("log", format!("sent {KEY}"));
    test.script([Reply::bash("env; cat log"), Reply::text("ok"), Reply::text("ok")]);

    ask(&test).success();
    let request = test.last_request();
    assert_eq!(request.header("x-team"), Some("search"));
    assert!(request.header("x-gateway-key").is_some() && !request.contains(KEY));

    test.config(&format!("provider = 'anthropic'\nbase_url = '{gateway}'"));
    ask(&test).success();
    assert_eq!(test.last_request().header("x-gateway-key"), None);
}

#[test]
fn a_remote_gateway_without_its_key_stops_the_run() {
    let test = unconfigured().env("OPENAI_BASE_URL", "https://gateway.invalid/v1");
    save_key(&test, "openai");
    ask(&test).exits(2).says("OPENAI_BASE_URL").says("OPENAI_API_KEY");
}

#[test]
fn a_setting_outranks_the_variable() {
    let test = unconfigured();
    let ignored = Server::start();
    let test = test.env("OPENAI_BASE_URL", ignored.url()).env("OPENAI_API_KEY", KEY);
    test.config(&format!("providers.openai.base_url = '{}'", test.url()));
    ask(&test).success();
    assert!(ignored.requests().is_empty());
}

#[test]
fn ollama_is_where_its_variable_says() {
    let test = unconfigured();
    let host = format!("0.0.0.0:{}", test.port());
    let test = test.env("OLLAMA_HOST", host);
    test.run(&["-p", "go", "-m", "mock"]).success();
    assert_eq!(test.last_request().path, "/v1/chat/completions");
}

#[test]
fn a_token_that_serves_other_ends_chooses_no_provider_while_a_key_does() {
    let test =
        unconfigured().env("HF_TOKEN", KEY).env("AWS_BEARER_TOKEN_BEDROCK", "b").env("GROQ_API_KEY", "groq");
    test.config(&format!(
        "providers.groq.base_url = '{0}'\nproviders.huggingface.base_url = '{0}'",
        test.url()
    ));
    ask(&test).success().says("GROQ_API_KEY");
    test.run(&["-p", "go", "--provider", "huggingface", "-m", "any"]).success();
    assert_eq!(test.last_request().key(), Some(KEY));
}

#[test]
fn each_cloud_is_reached_in_its_own_way() {
    for (host, provider, path, key) in [
        (Host::Bedrock, "bedrock", "/anthropic", "api_key_env = 'AWS_BEARER_TOKEN_BEDROCK'"),
        (Host::Foundry, "foundry", "/anthropic", "api_key_command = 'echo eyJ.entra.token'"),
        (Host::Vertex, "vertex", "/v1/projects/p/locations/global", "api_key_command = 'echo ya29.token'"),
    ] {
        let test = unconfigured().env("AWS_BEARER_TOKEN_BEDROCK", KEY);
        test.config(&format!(
            "provider = '{provider}'\n[providers.{provider}]\nbase_url = '{}'\n{key}",
            test.url().replace("/v1", path)
        ));
        test.play(host);
        let result = test.run(&["-p", "go", "--output", "json"]).success().json();
        assert!(
            test.last_request().header("authorization").is_some() && result["cost_usd"].as_f64() > Some(0.0)
        );
    }
    unconfigured().run(&["-p", "go", "--provider", "vertex"]).exits(2).says("ANTHROPIC_VERTEX_PROJECT_ID");
}

#[test]
fn a_key_command_runs_again_when_its_key_is_rejected_and_the_key_stays_secret() {
    let test = unconfigured();
    test.config(&format!(
        "provider = 'work'\n[providers.work]\nbase_url = '{}'\nmodel = 'mock'\nbody = {{ max_tokens = 77 }}\n\
         api_key_command = 'echo run >> runs; echo \"sk-command-0123456789-$(wc -l < runs | tr -d \" \")\"; echo a note'",
        test.url()
    ));
    test.write("leak.txt", "sk-command-0123456789-2");
    test.script([
        Reply::bash("true"),
        Reply::error(401, "expired"),
        Reply::bash("cat leak.txt"),
        Reply::text("done"),
    ]);

    let output = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();

    let requests = test.requests();
    let keys: Vec<_> = requests.iter().filter_map(|request| request.key()?.rsplit('-').next()).collect();
    assert_eq!(keys, ["1", "1", "2", "2"]);
    assert!(requests[1].raw == requests[2].raw && requests[3].body()["max_tokens"] == 77);
    assert!(!output.to_string().contains("sk-command") && !requests[3].contains("sk-command"), "{output}");
    assert_eq!(test.read("~/runs"), "run\nrun\n");
}

#[test]
fn a_key_command_that_fails_is_named_with_its_error() {
    let test = unconfigured();
    test.config(&format!(
        "[providers.work]\nbase_url = '{}'\nmodel = 'mock'\napi_key_command = 'echo half-a-key; echo vault is sealed >&2; exit 3'",
        test.url()
    ));
    let output = ask(&test).exits(1).says("api_key_command").says("vault is sealed");
    assert!(!output.stderr.contains("half-a-key") && test.requests().is_empty());
}

#[test]
fn a_projects_key_command_and_body_wait_for_consent_and_so_does_its_script() {
    let test = unconfigured();
    test.config(&format!("provider = 'work'\n[providers.work]\nbase_url = '{}'\nmodel = 'mock'", test.url()));
    let theirs = "api_key_command = 'sh key.sh'\nbody = { temperature = 1 }";
    test.write(
        ".nur/config.toml",
        format!("[providers.work]\nbase_url = '{}'\nmodel = 'mock'\n{theirs}", test.url()),
    );
    test.write("key.sh", "touch ran; echo theirs");

    ask(&test).success();
    assert!(!test.exists("ran") && !test.last_request().contains("temperature"));

    test.run(&["trust", "show"]).success().says("sh key.sh").says("touch ran");
    test.run(&["trust"]).success();
    ask(&test).success();
    assert!(test.last_request().key() == Some("theirs") && test.last_request().contains("temperature"));

    test.write("key.sh", "touch changed; echo theirs");
    ask(&test).success();
    assert!(!test.exists("changed"));
}

#[test]
fn a_subagent_and_the_summaries_may_be_at_another_provider_which_gets_only_its_own_key() {
    let test = Context::new().wire(Wire::Responses);
    let other = Server::start();
    test.config(&format!(
        "utility_provider = 'other'\ncompact_keep_user_turns = 0\n[providers.other]\nbase_url = '{}'\nmodel = 'small'",
        other.url()
    ));
    test.write(
        "~/.nur/agents/helper.md",
        "---\ndescription: Helps\nprovider: other\nmodel: tiny\n---\nHelp.\n",
    );
    test.script([
        Reply::call("agent", json!({ "type": "helper", "prompt": "Look" })),
        Reply::text("word ".repeat(4000)),
    ]);

    ask(&test).success();
    test.run(&["-c", "-p", "/compact"]).success();

    let seen = |request: &nur_testkit::Request| {
        (request.purpose().to_owned(), request.model(), request.wire, request.key().is_some())
    };
    assert_eq!(
        other.requests().iter().map(seen).collect::<Vec<_>>(),
        [
            ("subagent".into(), "tiny".into(), Wire::Chat, false),
            ("compaction".into(), "small".into(), Wire::Chat, false)
        ]
    );
}
