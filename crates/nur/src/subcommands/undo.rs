//! `nur undo` and `nur redo`.

use std::process::ExitCode;

use anyhow::Result;
use nur_rewind::Direction;
use nur_settings::Workspace;

use crate::output::print;

/// Fails if a conflict left part of the work undone.
pub(super) fn run(workspace: &Workspace, direction: Direction) -> Result<ExitCode> {
    let reverted = nur_rewind::revert(&workspace.places(), direction)?;
    print(&reverted.report)?;
    Ok(if reverted.has_conflicts { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
