//! The reference servers. `server-everything` listens on every interface, so all of this runs in a
//! network namespace that has only loopback.

use std::{env, path::PathBuf, process::Command};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

use crate::{
    interop::install,
    shell::{self, nur_binary},
};

/// Set in the run that is inside the namespace.
const ISOLATED: &str = "XTASK_LOOPBACK_ONLY";
const PACKAGES: [&str; 2] = [
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
];

pub(crate) fn run() -> Result<()> {
    let programs = install::npm("mcp-servers", &PACKAGES)?;
    let binary = nur_binary(&[])?;
    if env::var_os(ISOLATED).is_none() {
        let script = r#"ip link set lo up && exec "$0" interop mcp-servers"#;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", "sh", "-c", script]).arg(env::current_exe()?);
        return shell::run(command.env(ISOLATED, "1").env("NUR_BIN", binary).env("PATH", super::path()?));
    }
    let program = programs.join("mcp-server-everything");
    let context = || Context::new().binary(&binary);
    everything(&context(), "stdio", &format!("command = {program:?}\nargs = ['stdio']"))?;
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let (_server, port) = install::serve(|port| {
            let mut command = Command::new(&program);
            command.arg(transport).env("PORT", port.to_string());
            command
        })?;
        everything(&context(), transport, &format!("url = 'http://127.0.0.1:{port}/{path}'"))?;
    }
    filesystem(&context(), programs)
}

fn everything(test: &Context, transport: &str, fields: &str) -> Result<()> {
    test.config(&format!("[mcp_servers.s]\nrequired = true\nstartup_timeout_sec = 60\n{fields}"));
    let root = test.project.display().to_string();
    let steps = [
        ("echo", json!({"message": "hello"}), "Echo: hello"),
        ("get-sum", json!({"a": 2, "b": 3}), "is 5"),
        ("get-tiny-image", json!({}), "image"),
        ("get-structured-content", json!({"location": "Chicago"}), "temperature"),
        ("get-resource-links", json!({"count": 2}), "[Resource demo://"),
        ("trigger-long-running-operation", json!({"duration": 0.2, "steps": 2}), "completed"),
        ("get-roots-list", json!({}), &root),
        ("trigger-elicitation-request", json!({}), "cancel"),
    ];
    let events = call_all(test, "s", "/s:args-prompt Oslo @s:demo://resource/dynamic/text/1", &steps)?;
    ensure!(events.contains("1/2"), "no progress was shown");
    for expected in ["data:image/png", "weather in Oslo", "Resource 1:"] {
        ensure!(test.last_request().contains(expected), "the model was not sent {expected:?}");
    }
    println!("server-everything over {transport}: {} tools, a prompt and a resource work", steps.len());
    Ok(())
}

/// The server's table is that of Flux-CLI's example, with a real directory for `cwd`.
fn filesystem(test: &Context, programs: PathBuf) -> Result<()> {
    let table = format!(
        "[mcp_servers.filesystem]\ncommand = 'npx'\nargs = ['-y', '@modelcontextprotocol/server-filesystem']\n\
         env = {{ KEY = 'value' }}\ncwd = {:?}\nenabled = true\nstartup_timeout_sec = 10\ntool_timeout_sec = 120",
        programs.join("../..")
    );
    test.write("~/.config/flux-cli/config.toml", table);
    let (old, new) = (test.write("old.txt", "from the disk"), test.path("new.txt"));
    let steps = [
        ("list_allowed_directories", json!({}), "Allowed"),
        ("read_text_file", json!({ "path": old }), "from the disk"),
        ("write_file", json!({"path": new, "content": "from the model"}), "new.txt"),
    ];
    call_all(test, "filesystem", "go", &steps)?;
    ensure!(test.read(new) == "from the model");
    println!("server-filesystem from Flux-CLI's settings: reads and writes in the project");
    Ok(())
}

/// Each step is a tool, its arguments and a part of its result. Returns the events of the run.
fn call_all(test: &Context, server: &str, prompt: &str, steps: &[(&str, Value, &str)]) -> Result<String> {
    let calls = steps
        .iter()
        .map(|(tool, arguments, _)| Reply::call(&format!("mcp__{server}__{tool}"), arguments.clone()));
    test.script(calls.chain([Reply::text("done")]));
    let output = test.run(&["-y", "--output", "ndjson", "-p", prompt]).success();
    for ((tool, _, expected), result) in steps.iter().zip(test.last_request().results()) {
        ensure!(result.contains(expected), "{tool} gave: {result}\n{:.1500}", output.stdout);
    }
    Ok(output.stdout)
}
