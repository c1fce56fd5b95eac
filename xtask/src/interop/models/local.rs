//! llama.cpp and Ollama, serving SmolLM2-135M. It cannot code, but it proves the wire.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Running, Wire, wait_until};
use serde_json::json;

use super::{events, file, python, python_programs};
use crate::{
    interop::install,
    shell::{nur_binary, run},
};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const WINDOW: &str = "2048";

pub(super) fn llamacpp_programs() -> Result<PathBuf> {
    Ok(install::conda("llama", &["llama.cpp=9222=cpu*"])?.join("bin"))
}

/// `model` is the directory that holds `smol.gguf`.
pub(super) fn serve_llamacpp(
    host: &Context,
    model: &Path,
    template: &str,
    settings: &[&str],
) -> Result<(Running, u16)> {
    let programs = llamacpp_programs()?;
    let (server, port) = install::serve(|port| {
        let mut command = host.program(programs.join("llama-server"));
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--alias", "smol"]).args(settings);
        command.args(["--temp", "0", "--jinja", "--chat-template-file"]);
        command.arg(file(template)).arg("-m").arg(model.join("smol.gguf"));
        command
    })?;
    wait_until("the model to load", || server.stderr().contains("model loaded"));
    Ok((server, port))
}

pub(crate) fn llamacpp() -> Result<()> {
    let binary = nur_binary(&[])?;
    let host = Context::new();
    let (server, port) = serve_llamacpp(
        &host,
        &model("smol", MODEL)?,
        "template.jinja",
        &["-c", WINDOW, "-n", "64", "-t", "1", "-np", "1"],
    )?;
    let local = Local { binary, provider: "llamacpp", port };
    Wire::ALL.into_iter().try_for_each(|wire| local.round_trip(wire))?;
    local.overflow(&server)?;
    local.window()
}

pub(crate) fn ollama() -> Result<()> {
    let binary = nur_binary(&[])?;
    let model = model("smol", MODEL)?;
    let host = Context::new();
    let prefix = install::conda("ollama", &["ollama=0.24.0=cpu*"])?;
    let ollama = |port: u16, args: &[&str]| {
        let mut command = host.program(prefix.join("bin/ollama"));
        command.env("OLLAMA_HOST", format!("127.0.0.1:{port}")).env("OLLAMA_NO_CLOUD", "1");
        command.env("OLLAMA_CONTEXT_LENGTH", WINDOW).current_dir(&model).args(args);
        command
    };
    let (server, port) = install::serve(|port| ollama(port, &["serve"]))?;
    let _server = OllamaServer(server);
    fs::copy(file("Modelfile"), model.join("Modelfile"))?;
    let created = Running::start(&mut ollama(port, &["create", "smol"]), None).wait();
    ensure!(created.code == 0, "Ollama did not take the model\n{created}");
    let local = Local { binary, provider: "ollama", port };
    Wire::ALL.into_iter().try_for_each(|wire| local.round_trip(wire))?;
    local.window()
}

/// The model runs in a process of its own, which the server ends only if it is not killed itself.
struct OllamaServer(Running);

impl Drop for OllamaServer {
    fn drop(&mut self) {
        self.0.interrupt();
        wait_until("Ollama to end", || self.0.has_ended());
    }
}

/// The directory that holds `smol.gguf`.
pub(super) fn model(name: &str, repository: &str) -> Result<PathBuf> {
    install::once(name, &[repository], |directory| {
        let programs = python_programs()?;
        let files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"];
        run(Command::new(programs.join("hf"))
            .args(["download", repository])
            .args(files)
            .arg("--local-dir")
            .arg(directory))?;
        run(python(&programs, "to_gguf.py")?.arg(directory).arg(directory.join("smol.gguf")))
    })
}

struct Local {
    binary: PathBuf,
    provider: &'static str,
    port: u16,
}

impl Local {
    fn context(&self, wire: Wire) -> Context {
        let test = Context::new().binary(&self.binary).wire(wire);
        // On OpenAI's wires, Ollama ignores the temperature in its Modelfile.
        test.config("allowed_tools = ['read_file']\nmax_turns = 4\ntemperature = 0.0");
        test
    }

    fn base_url(&self) -> String {
        format!("base_url=http://127.0.0.1:{}/v1", self.port)
    }

    /// Runs nur against the real server, and not the scripted one.
    fn run(&self, test: &Context, args: &[&str]) -> nur_testkit::Output {
        test.run(&[args, &["--provider", self.provider, "--set", &self.base_url(), "-m", "smol"]].concat())
    }

    /// So small a model calls a tool only after examples, which the scripted model gives.
    fn round_trip(&self, wire: Wire) -> Result<()> {
        let test = self.context(wire);
        let prompt = |name: &str| format!("Use the read_file tool to read {name}");
        for (name, first) in [("a.txt", true), ("b.txt", false), ("c.txt", false)] {
            test.write(name, "hello\n");
            test.script([Reply::call("read_file", json!({ "path": name })), Reply::text("Done.")]);
            let args = ["-p", &prompt(name), "--output", "ndjson", "-c"];
            events(&test.run(&args[..args.len() - usize::from(first)]))?;
        }
        test.write("d.txt", "pomegranate\n");
        let output = self.run(&test, &["-c", "-p", &prompt("d.txt"), "--output", "ndjson"]);
        events(&output)?;
        ensure!(output.stdout.contains("pomegranate"), "the model did not read the file\n{output}");
        println!("{}: the model called read_file, took the result and answered", wire.as_str());
        Ok(())
    }

    /// With no `provider`, nur does not ask for the window first, and so meets the real error.
    fn overflow(&self, server: &Running) -> Result<()> {
        let test = self.context(Wire::Chat);
        test.write("long.txt", (0..600).map(|n| format!("line {n}\n")).collect::<String>());
        test.script([Reply::call("read_file", json!({ "path": "long.txt" })), Reply::text("Done.")]);
        events(&test.run(&["-p", "Read long.txt", "--output", "ndjson"]))?;
        let output = test.run(&[
            "-c",
            "-p",
            "Say hello.",
            "--output",
            "ndjson",
            "--set",
            &self.base_url(),
            "-m",
            "smol",
        ]);
        ensure!(server.stderr().contains("exceeds the available context size"), "the server saw no overflow");
        let compacted = events(&output)?.iter().any(|event| event["text"] == "Compacting");
        ensure!(compacted, "the overflow led to no compaction\n{output}");
        println!("overflow: the server refused, nur compacted, and the model answered");
        Ok(())
    }

    fn window(&self) -> Result<()> {
        let output = self.run(&self.context(Wire::Chat), &["doctor", "--endpoint"]);
        ensure!(
            output.stdout.contains(&format!("has {WINDOW} tokens")),
            "the window was not found\n{output}"
        );
        println!("doctor: found the window of {WINDOW} tokens");
        Ok(())
    }
}
