//! `nur doctor`.

use std::process::ExitCode;

use anyhow::Result;
use nur_commands::doctor::{Finding, Health, examine};
use nur_settings::Workspace;

use crate::flags::Output;
use crate::output::print;

#[derive(Debug, clap::Args)]
pub(crate) struct Doctor {
    /// Try the model too: streaming, a tool round trip and the real window. The report is safe to paste
    #[arg(long)]
    endpoint: bool,
}

impl Doctor {
    pub(super) fn run(self, workspace: &Workspace, output: Output) -> Result<ExitCode> {
        let findings =
            crate::executor::block_on(async { Ok(examine(&workspace.config, self.endpoint).await) })?;
        print(&match output {
            Output::Text => findings.iter().map(describe).collect(),
            Output::Json | Output::Ndjson => serde_json::to_string(&findings)?,
        })?;
        let healthy = findings.iter().all(|finding| finding.health != Health::Fault);
        Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(Finding { health, check, observed, fix }: &Finding) -> String {
    let fix: String = fix.lines().map(|line| format!("{:17}{line}\n", "")).collect();
    format!("{:6}{check:11}{observed}\n{fix}", health.as_str())
}
