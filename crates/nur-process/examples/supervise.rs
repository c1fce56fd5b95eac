//! Runs a shell command for one second at most, then ends all that it started.
//!
//! `cargo run -p nur-process --example supervise -- 'setsid sleep 300 & yes'`

use std::time::Duration;

use nur_process::{Command, EnvironmentFilter, Limits, Supervisor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    nur_process::become_warden_if_asked();
    let script = std::env::args().nth(1).unwrap_or_else(|| "yes".into());
    let (environment, dropped) = EnvironmentFilter::default().apply(std::env::vars_os());
    println!("hidden from the command: {dropped:?}");

    let supervisor = Supervisor::default();
    let command = Command::new("sh", ".", &environment).args(["-c", &script]).merge_stderr();
    let limits = Limits { timeout: Duration::from_secs(1), output_bytes: 40 };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let output = supervisor.run(command, b"", limits).await?;
        println!("{}\nstatus: {:?}", output.stdout.text(), output.status);
        supervisor.shutdown().await;
        Ok(())
    })
}
