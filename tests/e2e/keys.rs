//! Choosing a provider, and where its key may go.

use std::os::unix::fs::PermissionsExt;

use nur_testkit::{Context, Reply, Server};

use crate::providers::unconfigured;

const KEY: &str = "sk-test-0123456789abcdef";

fn key_sent(test: &Context, server: &Server, args: &[&str]) -> Option<String> {
    server.script([Reply::text("ok")]);
    test.run(&[&["-p", "hi"], args].concat()).success();
    server.last_request().key().map(String::from)
}

#[test]
fn with_nothing_set_up_a_headless_run_names_three_fixes() {
    unconfigured()
        .run(&["-p", "hi"])
        .exits(2)
        .says("nur auth login")
        .says("NUR_API_KEY")
        .says("NUR_BASE_URL");
}

#[test]
fn the_one_provider_with_a_key_in_the_environment_is_used_and_named() {
    let test = unconfigured().env("ANTHROPIC_API_KEY", KEY);
    test.config(&format!(
        "providers.anthropic.base_url = '{0}'\nproviders.groq.base_url = '{0}'",
        test.url()
    ));
    test.script([Reply::text("ok")]);
    test.run(&["-p", "hi"]).success().says("since ANTHROPIC_API_KEY is set");
    assert_eq!(test.last_request().header("x-api-key"), Some(KEY));

    let test = test.env("GROQ_API_KEY", "groq-key");
    test.run(&["-p", "hi"]).exits(2).says("anthropic, groq");
    let terminal = test.terminal(&[]);
    terminal
        .wait_for("several providers")
        .choose("Groq")
        .submit("/config get provider")
        .wait_for("provider = \"groq\"");
    assert_eq!(key_sent(&test, &test, &[]).as_deref(), Some("groq-key"));
}

#[test]
fn another_providers_key_never_reaches_an_endpoint_and_a_local_one_needs_none() {
    let test = Context::new().env_remove("NUR_API_KEY").env("OPENAI_API_KEY", KEY).env("API_KEY", KEY);
    assert_eq!(key_sent(&test, &test, &[]), None);
    let test = test.env("MUSE_API_KEY", "legacy");
    assert_eq!(key_sent(&test, &test, &[]).as_deref(), Some("legacy"));
}

#[test]
fn a_server_with_one_model_needs_no_model_setting() {
    let test = Context::new().env_remove("NUR_API_KEY").env_remove("NUR_MODEL");
    test.run(&["-p", "hi"]).exits(2).says("has mock, mock-large");
    test.serve("/v1/models", serde_json::json!({"data": [{"id": "only"}]}));
    key_sent(&test, &test, &[]);
    assert_eq!(test.last_request().model(), "only");
}

#[test]
fn a_saved_key_is_private_goes_to_its_own_endpoint_and_can_be_removed() {
    let test = Context::new().env_remove("NUR_API_KEY");
    let other = Server::start();
    test.run_with_input(&["auth", "login"], " \n").exits(2).says("no key was given");
    let saved = test.run_with_input(&["auth", "login"], format!("\u{feff} {KEY} \r\n")).success();
    let status = test.run(&["auth", "status"]).success().says("auth.json");
    assert!(!format!("{saved}{status}").contains(KEY));
    assert_eq!(test.path("~/.nur/auth.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert_eq!(key_sent(&test, &test, &[]).as_deref(), Some(KEY));
    assert_eq!(key_sent(&test, &other, &["--set", &format!("base_url={}", other.url())]), None);
    test.run(&["auth", "logout", "nur"]).success();
    assert_eq!(key_sent(&test, &test, &[]), None);
}

#[test]
fn no_key_reaches_a_child_or_any_file_even_with_the_filter_off() {
    let test = Context::new()
        .env("NUR_API_KEY", KEY)
        .env("META_API_KEY", "vault-value-unused")
        .env("VAULT_A", "vault-value-a")
        .env("VAULT_B", "vault-value-b");
    test.config(
        "api_key = '${VAULT_A}'\nproviders.p.api_key_env = 'VAULT_B'\nshell_environment.ignore_default_excludes = true\n\
         hooks = [{ event = 'Stop', command = 'env > of-hook' }]",
    );
    test.script([Reply::bash("env > of-command"), Reply::text("ok")]);
    let run = test.run(&["-p", "hi", "-y", "--output", "ndjson"]).success();
    assert!(test.exists("of-hook") && test.exists("of-command") && !run.to_string().contains(KEY));
    assert_eq!(test.sh(&format!("grep -rl -e {KEY} -e vault-value . ~ || true")), "");
}

#[test]
fn login_asks_for_a_key_when_it_is_refused_tries_the_model_and_saves_both() {
    let test = Context::new().env_remove("NUR_API_KEY").env_remove("NUR_BASE_URL").env_remove("NUR_MODEL");
    let theirs = Server::start();
    test.config(&format!("api_key = 'old'\nbase_url = '{}'\nmodel = 'mock'\n", test.url()));
    theirs.respond(|request| {
        if request.key() == Some(KEY) { Reply::text("ready") } else { Reply::error(401, "who are you") }
    });
    let terminal = test.terminal(&[]);
    terminal.submit(&format!("/login {}", theirs.url())).wait_for("Which model?").choose("mock-large");
    terminal.wait_for("who are you").choose("Enter a key").wait_for("The API key for");
    terminal.send(&format!("\x1b[200~{KEY}\x1b[201~")).wait_for("••••").send("\r");
    terminal.wait_for("Which model?").choose("mock-large").wait_for_done("Using mock-large");
    assert!(!terminal.output().contains(KEY));

    assert_eq!(
        test.read("~/.nur/config.toml"),
        format!("# api_key = 'old'\nbase_url = \"{}\"\nmodel = \"mock-large\"\n", theirs.url())
    );
    test.run(&["-p", "hi"]).success().says("ready");
    terminal.submit("/logout").wait_for_done("Removed every saved key");
    assert!(!test.exists("~/.nur/auth.json"));
}

#[test]
fn a_key_in_a_prompt_an_instruction_or_a_hooks_output_goes_no_further() {
    let test = Context::new().env("NUR_API_KEY", KEY).env("KEYCLOAK_URL", "http://localhost:8080");
    test.write("AGENTS.md", KEY);
    let hook = |event| format!("[[hooks]]\nevent = '{event}'\ncommand = 'cat AGENTS.md; exit 2'\n");
    test.config(&["SessionStart", "Stop"].map(hook).concat());
    test.respond(|_| Reply::text("ok"));
    let run = test
        .run_with_input(&["-p", &format!("use {KEY} at http://localhost:8080")], KEY)
        .success()
        .says("its value is masked");
    assert!(!run.to_string().contains(KEY) && !test.last_request().contains(KEY));
    assert!(test.last_request().contains("use [masked] at http://localhost:8080"));
    for command in ["/btw", "/compact"] {
        test.run(&["-c", "-p", &format!("{command} {KEY}")]);
        assert!(!test.last_request().contains(KEY), "{command}");
    }
    assert_eq!(test.sh(&format!("grep -rl --exclude-dir undo {KEY} ~/.nur || true")), "");
}
