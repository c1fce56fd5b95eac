//! Finding and starting Chromium.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use nur_model::ToolError;
use nur_process::{Capture, Child, Command};
use tempfile::TempDir;
use tokio::{io::AsyncReadExt, task::JoinHandle};

use super::{BrowserOptions, transport::Transport};
use crate::Result;

pub const HOW_TO_INSTALL: &str = "Install Chromium or Chrome (`apt install chromium`, or `brew install --cask \
    google-chrome`), or name the program in browser.executable.";

const NAMES: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "brave-browser",
];
const MACOS_APPS: [&str; 4] = ["Chromium", "Google Chrome", "Microsoft Edge", "Brave Browser"];
const MAX_LOG_BYTES: usize = 2000;

/// Chromium wants the protocol on descriptors 3 and 4.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;
const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-quic",
    "--disable-features=AutofillServerCommunication,MediaRouter,OptimizationHints,Translate",
    // The relay is the only way out: the browser looks up no name, and sends no UDP.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];

/// The first Chromium or Chrome on `path`, or among macOS's applications. It will run with no
/// sandbox, so one inside `project`, where a command could have put it, does not count.
pub fn find_browser(path: Option<&OsStr>, home: Option<&Path>, project: Option<&Path>) -> Option<PathBuf> {
    let on_path = NAMES.iter().flat_map(|name| which::which_in_global(name, path).into_iter().flatten());
    let roots = [Some(Path::new("/")), home].into_iter().flatten().filter(|_| cfg!(target_os = "macos"));
    let apps = roots.flat_map(|root| {
        MACOS_APPS.map(|app| root.join(format!("Applications/{app}.app/Contents/MacOS/{app}")))
    });
    let is_planted =
        |program: &Path| program.is_relative() || project.is_some_and(|root| program.starts_with(root));
    on_path.chain(apps).find(|program| program.is_file() && !is_planted(program))
}

/// A browser with a profile of its own.
pub(super) struct Process {
    child: Child,
    log: JoinHandle<String>,
    _profile: TempDir,
}

impl Process {
    pub(super) async fn start(options: &BrowserOptions) -> Result<(Self, Transport)> {
        let missing = || ToolError::Failed(format!("No browser was found. Tell the user: {HOW_TO_INSTALL}"));
        let executable = options.executable.as_ref().ok_or_else(missing)?;
        let temp = options.environment.get("TMPDIR").filter(|dir| !dir.is_empty()).unwrap_or("/tmp".as_ref());
        let profile = tempfile::Builder::new().prefix("nur-browser-").tempdir_in(temp).map_err(failed)?;
        let command = Command::new("/bin/sh", profile.path(), &options.environment)
            .args(["-c", WITH_PIPES])
            .arg(executable)
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(options.headless.then_some("--headless"))
            // As root, Chromium will not start with its own sandbox.
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut child = options.supervisor.spawn(command.pipe_stdin()).await.map_err(failed)?;
        let (Some(input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed("it has no pipes"));
        };
        let log = tokio::spawn(async move {
            let mut log = Capture::new(MAX_LOG_BYTES);
            let mut buffer = [0; 1024];
            while let Ok(count @ 1..) = errors.read(&mut buffer).await {
                log.push(&buffer[..count]);
            }
            log.text()
        });
        Ok((Self { child, log, _profile: profile }, Transport::over_pipes(input, output)))
    }

    /// Returns what it wrote to standard error.
    pub(super) async fn end(mut self) -> String {
        self.child.kill().await;
        self.log.await.unwrap_or_default()
    }
}

pub(super) fn failed(why: impl std::fmt::Display) -> ToolError {
    ToolError::Failed(format!("The browser did not start: {why}\nTell the user: {HOW_TO_INSTALL}"))
}
