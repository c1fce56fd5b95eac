//! The real Harbor package runs one task with nur's agent and a scripted model. That scores nothing:
//! it shows that a run with a real model would be set up, recorded and verified correctly.

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Reply};
use serde_json::{Value, json};

use super::install;
use crate::shell::{self, nur_binary, root};

const PACKAGES: &[&str] = &["harbor==0.26.0", "mypy==2.5.0", "ruff==0.17.8"];
const SOURCES: [&str; 2] = ["xtask/harbor", "xtask/src/interop/harbor"];
const VALIDATE: &str = "import sys; from harbor.models.trajectories import Trajectory; \
    Trajectory.model_validate_json(open(sys.argv[1]).read())";

pub(super) fn run() -> Result<()> {
    let programs = programs()?;
    check_sources(&programs)?;
    let test = Context::new();
    test.write("task/instruction.md", "/etc is not a command, and @etc is no file. Serve a greeting.\n");
    test.write(
        "task/task.toml",
        "version = '1.0'\n[agent]\ntimeout_sec = 120\n[verifier]\ntimeout_sec = 30\n",
    );
    test.write("task/environment/Dockerfile", "FROM debian\n");
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let fetch = format!("grep -q hello </dev/tcp/127.0.0.1/{port}");
    test.write(
        "task/tests/test.sh",
        format!(
            "#!/bin/bash\n{fetch} && echo 1 >/logs/verifier/reward.txt || echo 0 >/logs/verifier/reward.txt\n"
        ),
    );
    let serve = format!(
        "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 5, LocalAddr => \"127.0.0.1:{port}\"); \
         while ($c = $s->accept) {{ print $c \"hello\\n\"; close $c }}'"
    );
    test.script(
        [
            Reply::call("agent", json!({"prompt": "Is there Perl?"})).reasoning("Delegate."),
            Reply::bash("command -v perl"),
            Reply::text("There is."),
            Reply::call("bash", json!({"command": serve, "background": true})),
            Reply::text("It is serving."),
        ]
        .map(|reply| reply.usage(100, 10)),
    );

    let mut harbor = test.program(programs.join("harbor"));
    harbor
        .env("PYTHONPATH", std::env::join_paths(SOURCES.map(|path| root().join(path)))?)
        .env("PYTHONDONTWRITEBYTECODE", "1");
    // Harbor and LiteLLM would otherwise contact their makers.
    harbor.env("HARBOR_TELEMETRY", "0").env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    harbor.args([
        "run",
        "--yes",
        "--quiet",
        "--path",
        "task",
        "--job-name",
        "job",
        "--model",
        "anthropic/claude-sonnet-5-5",
    ]);
    harbor.args(["--agent", "nur_agent:Nur", "--env", "local_environment:LocalEnvironment"]);
    shell::run(harbor.arg("--ak").arg(format!("binary={}", nur_binary(&[])?.display())))?;

    let trials = fs::read_dir(test.path("jobs/job"))?.flatten().map(|entry| entry.path());
    let trial = trials.into_iter().find(|path| path.join("agent").is_dir()).context("Harbor ran no trial")?;
    let result = read_json(&trial.join("result.json"))?;
    ensure!(result["exception_info"].is_null(), "the trial failed: {:#}", result["exception_info"]);
    ensure!(result["verifier_result"]["rewards"]["reward"] == 1.0, "the verifier did not reach the service");
    let spent = &result["agent_result"];
    ensure!(
        spent["n_input_tokens"] == 500
            && spent["n_output_tokens"] == 50
            && spent["cost_usd"].as_f64() > Some(0.0),
        "{spent:#}"
    );

    let path = trial.join("agent/trajectory.json");
    shell::run(test.program(programs.join("python")).args(["-c", VALIDATE]).arg(&path))?;
    let subagent = &read_json(&path)?["subagent_trajectories"][0];
    ensure!(
        subagent["steps"].as_array().is_some_and(|steps| steps.len() == 3),
        "the subagent's steps are {subagent:#}"
    );
    println!("Harbor accepted the trajectory, counted the tokens and cost, and found the service still up.");
    Ok(())
}

fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(
        &fs::read(path).with_context(|| format!("could not read {}", path.display()))?,
    )?)
}

/// Harbor needs Python 3.12.
fn programs() -> Result<PathBuf> {
    let prefix = install::conda("harbor", &["python=3.12", "pip"])?;
    install::once("harbor/receipt", PACKAGES, |receipt| {
        fs::create_dir(receipt)?;
        shell::run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet"]).args(PACKAGES))
    })?;
    Ok(prefix.join("bin"))
}

fn check_sources(programs: &Path) -> Result<()> {
    let sources = SOURCES.map(|path| root().join(path));
    let check = |name: &str, args: &[&str]| {
        shell::run(Command::new(programs.join(name)).args(args).args(&sources).current_dir(programs))
    };
    check("ruff", &["check", "--quiet", "--no-cache"])?;
    // Harbor has annotations, but does not say so.
    check("mypy", &["--strict", "--follow-untyped-imports"])
}
