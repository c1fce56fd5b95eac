use clap::Args;
use nur_agent::Halt;
use nur_task::Goal;

/// The options that give any session a copy or a goal.
#[derive(Clone, Debug, Default, Args)]
pub struct TaskFlags {
    /// Work in a private copy of the project; `nur land` merges it
    #[arg(short, long, global = true)]
    pub worktree: bool,
    /// Go on until this command passes, with the present tests; else exit 4
    #[arg(long, global = true, value_name = "COMMAND")]
    pub until: Option<String>,
    /// With --until, count these files as tests too
    #[arg(long, global = true, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// With --until, let these files be changed
    #[arg(long, global = true, value_name = "GLOB")]
    pub unprotect: Vec<String>,
    /// Work on this try of a task, with the overrides on standard input
    #[arg(long, global = true, hide = true, requires = "detach")]
    pub attempt: Option<String>,
}

impl TaskFlags {
    pub(crate) fn goal(&self) -> Result<Option<Goal>, Halt> {
        let Some(command) = &self.until else {
            let has_globs = !self.protect.is_empty() || !self.unprotect.is_empty();
            return if has_globs {
                Err(Halt::invalid("--protect and --unprotect need --until"))
            } else {
                Ok(None)
            };
        };
        let goal = Goal {
            command: command.trim().into(),
            protect: self.protect.clone(),
            unprotect: self.unprotect.clone(),
        };
        nur_until::check_goal(&goal).map(|()| Some(goal))
    }
}
