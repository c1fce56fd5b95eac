//! `nur undo` and `nur redo`.

use std::process::ExitCode;

use anyhow::Result;
use nur_runtime::{Direction, Workspace};

use super::print;

/// Fails if a conflict left part of the work undone.
pub(super) fn run(workspace: &Workspace, direction: Direction) -> Result<ExitCode> {
    let reverted = nur_runtime::revert(workspace, direction)?;
    print(&reverted.report)?;
    Ok(if reverted.has_conflicts { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
