//! The hidden subcommand that runs one check in a scratch copy.

use std::path::Path;

use nur_agent::Halt;
use nur_config::Environment;
use nur_settings::Workspace;
use nur_task::ScratchCheck;

/// The process must have only one thread.
pub fn check_in_copy(scratch: &Path, env: &Environment) -> Result<(), Halt> {
    let (check, inside) = ScratchCheck::enter(scratch, env)?;
    let workspace = Workspace::open(&inside.cwd, &inside.env, &inside.overrides)?;
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Halt::error)?;
    let result = executor.block_on(nur_runtime::run_alone(workspace, &check));
    executor.shutdown_background();
    ScratchCheck::report(scratch, &result?).map_err(Halt::from)
}
