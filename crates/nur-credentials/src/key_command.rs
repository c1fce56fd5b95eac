use std::{path::PathBuf, time::Duration};

use nur_model::async_trait;
use nur_process::{Command, Environment, Limits, Output, Supervisor};
use nur_providers::{Credentials, CredentialsError};
use tokio::sync::Mutex;

/// Time for a password manager to be unlocked.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_CAUSE_CHARS: usize = 300;

/// A shell command that prints a key. It runs when the key is first needed, and again when the
/// server rejects it.
pub struct KeyCommand {
    script: String,
    directory: PathBuf,
    environment: Environment,
    supervisor: Supervisor,
    on_secret: Box<dyn Fn(&str) + Send + Sync>,
    /// Held while the command runs, so that parallel requests run it once.
    key: Mutex<Option<String>>,
}

impl KeyCommand {
    /// `on_secret` is told each key, so that the caller can keep it out of its output.
    pub fn new(
        script: impl Into<String>,
        directory: impl Into<PathBuf>,
        environment: Environment,
        supervisor: Supervisor,
        on_secret: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        Self {
            script: script.into(),
            directory: directory.into(),
            environment,
            supervisor,
            on_secret: Box::new(on_secret),
            key: Mutex::default(),
        }
    }

    /// The error is what went wrong.
    async fn run(&self) -> Result<String, String> {
        tracing::debug!("running the key command");
        let command = Command::new("/bin/sh", &self.directory, &self.environment).args(["-c", &self.script]);
        let limits = Limits { timeout: TIMEOUT, output_bytes: MAX_OUTPUT_BYTES };
        let output = self.supervisor.run(command, b"", limits).await.map_err(|error| error.to_string())?;
        if !output.success() {
            return Err(failure(&output));
        }
        // Password stores put further lines after the secret.
        let printed = output.stdout.text();
        let key = printed.trim_start_matches('\u{feff}').trim().lines().next().unwrap_or_default().trim();
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) || output.stdout.omitted() > 0 {
            return Err("its first line of output is not a key".into());
        }
        (self.on_secret)(key);
        Ok(key.into())
    }
}

/// Standard output may hold a part of the key, so it is never shown.
fn failure(output: &Output) -> String {
    let Some(status) = output.status else { return format!("it did not end within {} s", TIMEOUT.as_secs()) };
    let errors = output.stderr.text();
    let mut lines = errors.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = lines.clone().find(|line| line.to_lowercase().contains("error")).or(lines.next_back());
    let line: String =
        line.unwrap_or_default().chars().filter(|c| !c.is_control()).take(MAX_CAUSE_CHARS).collect();
    if line.is_empty() { status.to_string() } else { format!("{status}: {line}") }
}

#[async_trait]
impl Credentials for KeyCommand {
    async fn key(&self, rejected: Option<&str>) -> Result<String, CredentialsError> {
        let mut known = self.key.lock().await;
        if let Some(key) = known.as_ref().filter(|key| Some(key.as_str()) != rejected) {
            return Ok(key.clone());
        }
        match self.run().await {
            Ok(key) => Ok(known.insert(key).clone()),
            // A command that has worked most likely fails because the network is down.
            Err(cause) if known.is_some() => {
                Err(CredentialsError::Unavailable(format!("`api_key_command` failed: {cause}")))
            }
            Err(cause) => {
                Err(CredentialsError::Denied(format!("`api_key_command` failed ({cause}). {}", self.fix())))
            }
        }
    }

    fn fix(&self) -> String {
        "Run the provider's `api_key_command` yourself, and see that it prints a key that works.".into()
    }
}
