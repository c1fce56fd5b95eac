//! The conformance suite plays a server for each scenario, and runs a client against it. The client
//! here is the real binary, set up and driven as a person would from an editor.

use std::{env, process::Command};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::{Map, Value, json};

use crate::{
    interop::install,
    shell::{nur_binary, output},
};

pub(crate) fn stable() -> Result<()> {
    let failed = suite("mcp-conformance", "0.1.16")?;
    ensure!(failed.is_empty(), "these scenarios failed: {}", failed.join(", "));
    Ok(())
}

/// Its scenarios are drafts, so this counts them and fails only if it cannot run.
pub(crate) fn alpha() -> Result<()> {
    suite("mcp-conformance-alpha", "0.2.0-alpha.12").map(drop)
}

/// Returns the scenarios that failed.
fn suite(directory: &str, version: &str) -> Result<Vec<String>> {
    let program = install::npm(directory, &[&format!("@modelcontextprotocol/conformance@{version}")])?;
    let binary = nur_binary(&[])?;
    let path = super::path()?;
    let scratch = tempfile::tempdir()?;
    let conformance = || {
        let mut command = Command::new(program.join("conformance"));
        command.env("PATH", &path).env("NUR_BIN", &binary).current_dir(&scratch);
        command
    };
    let listing = output(conformance().args(["list", "--client"]))?;
    let scenarios: Vec<_> = listing
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- ")?.split_whitespace().next())
        .collect();
    ensure!(!scenarios.is_empty(), "the suite listed no scenario:\n{listing}");
    let client = format!("{} mcp-client", env::current_exe()?.display());
    let mut failed = Vec::new();
    for scenario in &scenarios {
        let ran = conformance().args(["client", "--command", &client, "--scenario", scenario]).output()?;
        let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        let passed = ran.status.success() && said.contains("OVERALL: PASSED");
        println!("{} {scenario}", if passed { "pass" } else { "FAIL" });
        if !passed {
            let telling =
                |line: &&str| ["FAILURE", "WARNING", "error", "SKIP"].iter().any(|word| line.contains(word));
            said.lines().filter(telling).take(5).for_each(|line| println!("     {line:.240}"));
            failed.push(scenario.to_string());
        }
    }
    println!(
        "conformance {version}: {} of {} scenarios pass",
        scenarios.len() - failed.len(),
        scenarios.len()
    );
    Ok(failed)
}

/// What the suite runs: it logs in when nur says to, and has the model call each of the server's tools.
pub(crate) fn client(url: &str) -> Result<()> {
    let given: Value = env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(Value::Null), |text| text.parse())?;
    let test = Context::new().env("BROWSER", "curl -sL");
    let server = json!({"url": url, "required": true, "oauth": oauth(&test, &given)});
    test.run(&["config", "set", "mcp_servers.s", &server.to_string()]).success();
    for _ in 0..3 {
        if !use_every_tool(&test, &given).contains("nur mcp login") {
            break;
        }
        let login = test.run(&["mcp", "login", "s"]);
        if login.code != 0 {
            eprintln!("{}", login.stderr);
            break;
        }
    }
    Ok(())
}

/// The settings for the credentials that a scenario hands over.
fn oauth(test: &Context, given: &Value) -> Map<String, Value> {
    let grant = match given["name"].as_str().unwrap_or_default() {
        name if name.contains("client-credentials") => "client_credentials",
        _ if given["idp_id_token"].is_string() => "identity_provider",
        _ => "browser",
    };
    let key_file = given["private_key_pem"].as_str().map(|pem| test.write("~/key.pem", pem));
    let settings = [
        ("grant", json!(grant)),
        ("client_id", given["client_id"].clone()),
        ("client_secret", given["client_secret"].clone()),
        ("private_key_file", json!(key_file)),
        // The suite expects this name, and nobody fetches it.
        ("client_metadata_url", json!("https://conformance-test.local/client-metadata.json")),
        ("idp_token_url", given["idp_token_endpoint"].clone()),
        ("idp_client_id", given["idp_client_id"].clone()),
        ("id_token", given["idp_id_token"].clone()),
    ];
    settings
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.into(), value))
        .collect()
}

/// Returns all that the person and the model were told.
fn use_every_tool(test: &Context, given: &Value) -> String {
    let asked = given["toolCalls"].as_array().cloned();
    test.respond(move |request| {
        let listed = request.tool_names().into_iter().filter(|name| name.starts_with("mcp__"));
        let arguments =
            |name: &str| if name.ends_with("add_numbers") { json!({"a": 2, "b": 3}) } else { json!({}) };
        let named = |call: &Value| format!("mcp__s__{}", call["name"].as_str().unwrap_or_default());
        let calls: Vec<_> = match &asked {
            Some(calls) => {
                calls.iter().map(|call| Reply::call(&named(call), call["arguments"].clone())).collect()
            }
            None => listed.map(|name| Reply::call(&name, arguments(&name))).collect(),
        };
        calls.into_iter().nth(request.results().len()).unwrap_or_else(|| Reply::text("done"))
    });
    let mut editor = test.editor(&["-y"], json!({}));
    let session = editor.new_session(test);
    let mut message = editor.prompt(&session, "Use every tool.");
    while let Some(options) = message["params"]["options"].as_array() {
        let named = |label: &str| options.iter().find(|option| option["name"] == label);
        let option = named("Use the defaults").or_else(|| named("Answer")).unwrap_or(&options[0]);
        let outcome = json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}});
        message = editor.answer(&message, outcome);
    }
    // A required server that is down stops the prompt before any request.
    let results = test.requests().last().map(|request| request.results()).unwrap_or_default();
    let told = format!("{}\n{message}\n{}", editor.said(), results.join("\n"));
    eprintln!("{told}");
    told
}
