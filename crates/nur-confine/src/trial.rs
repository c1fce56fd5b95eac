//! Shows that commands really run, with the user's own caches and settings.

use std::{error::Error, sync::Arc};

use nur_config::Config;
use nur_process::{Command, Environment, Limits};
use nur_sandbox::{Backend, Decide, Policy, Sandbox};

use crate::{policy, pool::supervisor_in};

const SCRIPT: &str = r#"echo ran > "$TMPDIR/trial" && read -r word < "$TMPDIR/trial" && echo "$word""#;

/// Runs one command in the sandbox, and changes nothing in the project.
pub async fn run_trial(config: &Config, backend: Backend) -> Result<(), Box<dyn Error>> {
    let refuse: Decide = Arc::new(|_| Box::pin(async { Err("This is only a trial.".into()) }));
    let sandbox = Sandbox::new(policy::options(config), backend, refuse)?;
    let wanted = &config.settings.sandbox;
    let policy = Policy {
        project: config.workspace().into(),
        writable: wanted.writable.iter().filter(|path| path.exists()).cloned().collect(),
        hidden: wanted.hidden.clone(),
        open_network: wanted.network,
        ..Policy::default()
    };
    let enclosure = Arc::new(sandbox.enclose(policy, SCRIPT)?);
    let environment = Environment::from_iter(enclosure.env().iter().cloned());
    let supervisor = supervisor_in(enclosure);
    let command =
        Command::new("/bin/sh", config.workspace(), &environment).args(["-c", SCRIPT]).merge_stderr();
    let output = supervisor.run(command, b"", Limits::default()).await;
    supervisor.shutdown().await;
    match output?.stdout.text().trim() {
        "ran" => Ok(()),
        said => Err(format!("a trial command failed: {said}").into()),
    }
}
