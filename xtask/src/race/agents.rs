//! How each agent is installed, started and pointed at the scripted model.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use nur_testkit::{Context, Reply};
use serde_json::json;

use crate::{
    interop::install,
    peers::{CODEX, codex_settings},
    shell::{nur_binary, run},
};

const CLAUDE: &str = "@anthropic-ai/claude-code@2.1.358";
const OPENCODE: &str = "opencode-ai@1.19.5";
const PI: &str = "@earendil-works/pi-coding-agent@1.11.0";
const CRUSH: &str = "crush=0.46.1";
const NODE: &str = "nodejs=24.16.0";
/// So large that no agent compacts.
const WINDOW: u32 = 2_000_000;
const MAX_OUTPUT: u32 = 64_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Name {
    Nur,
    Codex,
    Claude,
    Opencode,
    Pi,
    Crush,
}

pub(super) struct Agent {
    pub name: Name,
    pub title: &'static str,
    /// The native program, without the script that npm puts before it.
    pub program: Vec<PathBuf>,
    /// What counts as its size.
    pub installed: PathBuf,
    /// The prompt follows these.
    pub headless: &'static [&'static str],
    pub interactive: &'static [&'static str],
    pub shell_tool: &'static str,
}

impl Agent {
    pub(super) fn install(name: Name) -> Result<Self> {
        let single = |title, program: PathBuf, headless| Self {
            name,
            title,
            program: vec![program.clone()],
            installed: program,
            headless,
            interactive: &[],
            shell_tool: "bash",
        };
        let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        Ok(match name {
            Name::Nur => single("nur", nur_binary(&["--release"])?, &["--mode", "auto", "-p"]),
            Name::Codex => {
                let installed = npm("codex", CODEX)?.join(format!("@openai/codex-linux-{cpu}"));
                let program =
                    installed.join(format!("vendor/{}-unknown-linux-musl/bin/codex", env::consts::ARCH));
                let codex = single("Codex", program, &["exec"]);
                Self { installed, interactive: &["--no-daemon"], shell_tool: "exec_command", ..codex }
            }
            Name::Claude => {
                let program =
                    npm("claude", CLAUDE)?.join(format!("@anthropic-ai/claude-code-linux-{cpu}/claude"));
                let headless = &["--permission-mode", "dontAsk", "--allowedTools", "Bash", "-p"];
                Self { shell_tool: "Bash", ..single("Claude Code", program, headless) }
            }
            Name::Opencode => {
                let program = npm("opencode", OPENCODE)?.join(format!("opencode-linux-{cpu}/bin/opencode"));
                single("opencode", program, &["run"])
            }
            Name::Pi => {
                let installed = npm("pi", PI)?;
                let script = installed.join("@earendil-works/pi-coding-agent/dist/bundle/cli.js");
                Self { program: vec![node()?.join("node"), script], ..single("pi", installed, &["-p"]) }
            }
            Name::Crush => single(
                "Crush",
                install::conda("race-crush", &[CRUSH])?.join("bin/crush"),
                &["run", "--quiet"],
            ),
        })
    }

    /// How this agent's model asks for a command.
    pub(super) fn command(&self, line: &str) -> Reply {
        let arguments = match self.name {
            Name::Codex => json!({ "cmd": line }),
            Name::Opencode | Name::Crush => json!({ "command": line, "description": "The next step" }),
            Name::Nur | Name::Claude | Name::Pi => json!({ "command": line }),
        };
        Reply::call(self.shell_tool, arguments)
    }

    /// Settings that use the scripted model, ask nothing, and turn off updates and telemetry.
    pub(super) fn configure(&self, test: Context) -> Context {
        let url = test.url();
        let project = test.project.display().to_string();
        let write = |path, settings: serde_json::Value| drop(test.write(path, settings.to_string()));
        let switches: &[&str] = match self.name {
            Name::Nur => {
                test.config(&format!("context_window = {WINDOW}"));
                &[]
            }
            Name::Codex => {
                let settings = codex_settings(&url, "workspace-write");
                test.write(
                    "~/.codex/config.toml",
                    format!("{settings}\n[projects.'{project}']\ntrust_level = 'trusted'"),
                );
                &["MOCK_KEY"]
            }
            Name::Claude => {
                let projects = json!({ project: { "hasTrustDialogAccepted": true } });
                write("~/.claude.json", json!({ "hasCompletedOnboarding": true, "projects": projects }));
                &["ANTHROPIC_AUTH_TOKEN", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
            }
            Name::Opencode => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": { "baseURL": url, "apiKey": "none" },
                    "models": { "mock": { "limit": { "context": WINDOW, "output": MAX_OUTPUT } } },
                });
                let settings = json!({
                    "provider": { "mock": provider }, "model": "mock/mock", "autoupdate": false, "share": "disabled",
                });
                write("~/.config/opencode/opencode.json", settings);
                &["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_LSP_DOWNLOAD"]
            }
            Name::Pi => {
                let models = [json!({ "id": "mock", "contextWindow": WINDOW })];
                let provider = json!({ "api": "openai-completions", "baseUrl": url, "apiKey": "none", "models": models });
                write("~/.pi/agent/models.json", json!({ "providers": { "mock": provider } }));
                write(
                    "~/.pi/agent/settings.json",
                    json!({ "defaultProvider": "mock", "defaultModel": "mock" }),
                );
                &["PI_OFFLINE"]
            }
            Name::Crush => {
                let model = json!({ "id": "mock", "name": "mock", "context_window": WINDOW, "default_max_tokens": MAX_OUTPUT });
                let provider =
                    json!({ "type": "openai-compat", "base_url": url, "api_key": "none", "models": [model] });
                let choice = json!({ "provider": "mock", "model": "mock" });
                let settings = json!({
                    "providers": { "mock": provider }, "models": { "large": choice, "small": choice },
                    "options": { "disable_metrics": true, "disable_provider_auto_update": true },
                });
                write("~/.config/crush/crush.json", settings);
                // It would offer to set the project up.
                test.write(".crush/init", "");
                &[]
            }
        };
        let test = switches.iter().fold(test, |test, name| test.env(name, "1"));
        if self.name == Name::Claude {
            test.env("ANTHROPIC_BASE_URL", url.trim_end_matches("/v1"))
        } else {
            test
        }
    }
}

fn node() -> Result<PathBuf> {
    Ok(install::conda("race-node", &[NODE])?.join("bin"))
}

/// Returns its `node_modules`. No package's install script runs.
fn npm(name: &str, package: &str) -> Result<PathBuf> {
    let fill = |prefix: &Path| {
        let programs = node()?;
        let mut npm = Command::new(programs.join("node"));
        npm.arg(programs.join("npm")).args([
            "install",
            "--silent",
            "--ignore-scripts",
            "--no-audit",
            "--prefix",
        ]);
        run(npm.arg(prefix).arg(package))
    };
    Ok(install::once(&format!("race-{name}"), &[package], fill)?.join("node_modules"))
}
