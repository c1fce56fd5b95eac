//! The subcommands of tasks, whose logic is in `nur-task-cli`.

use std::process::ExitCode;

use anyhow::Result;
use nur_task_cli::{Land, Report};

use crate::{
    executor::block_on,
    flags::{Flags, Output},
    output::{note, print},
};

pub(super) fn land(land: &Land, flags: &Flags) -> Result<ExitCode> {
    let workspace = flags.workspace()?;
    print_report(block_on(async { Ok(land.run(&workspace, note).await?) })?, flags)
}

pub(super) fn print_report(report: Report, flags: &Flags) -> Result<ExitCode> {
    print(&if flags.output == Output::Text { report.text } else { report.json.to_string() })?;
    Ok(report.exit_code.into())
}
