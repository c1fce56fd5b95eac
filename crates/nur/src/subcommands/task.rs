//! The subcommands of tasks, whose logic is in `nur-task-cli`.

use std::process::ExitCode;

use anyhow::Result;
use nur_task_cli::{Drop, Land, Report, Start};

use crate::{
    executor::block_on,
    flags::{Flags, Output},
    output::{note, print},
    session,
};

pub(super) fn start(start: &Start, flags: &Flags) -> Result<ExitCode> {
    let workspace = flags.workspace()?;
    let mut input = session::input(flags, &start.prompt)?;
    session::add_piped(&mut input)?;
    let mut passed_on: Vec<std::ffi::OsString> =
        Vec::from_iter(flags.keep_jobs.then(|| "--keep-jobs".into()));
    if let Some(schema) = &flags.output_schema {
        passed_on.extend(["--output-schema".into(), std::path::absolute(schema)?.into()]);
    }
    print_report(start.run(&workspace, &flags.task, input, &passed_on)?, flags)
}

pub(super) fn drop(drop: &Drop, flags: &Flags) -> Result<ExitCode> {
    let workspace = flags.workspace()?;
    print_report(block_on(async { Ok(drop.run(&workspace).await?) })?, flags)
}

pub(super) fn land(land: &Land, flags: &Flags) -> Result<ExitCode> {
    let workspace = flags.workspace()?;
    print_report(block_on(async { Ok(land.run(&workspace, note).await?) })?, flags)
}

fn print_report(report: Report, flags: &Flags) -> Result<ExitCode> {
    note(report.notes.trim_end());
    print(&if flags.output == Output::Text { report.text } else { report.json.to_string() })?;
    Ok(report.exit_code.into())
}
