use nur_model::{ToolContext, ToolError, async_trait};
use nur_process::{Environment, Supervisor};

/// Where a command runs, and with what variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub supervisor: Supervisor,
    pub environment: Environment,
}

/// Called when a command has ended, with its output and whether it succeeded. It may return a note
/// for the model, such as what a sandbox blocked.
/// If the shell leaves something running, it is called again when that ends.
pub type AfterCommand = Box<dyn Fn(&str, bool) -> Option<String> + Send>;

/// Decides how each command is confined. While it answers with an equal [`Launch`], commands run
/// in shells that were started ahead of time.
#[async_trait]
pub trait Launcher: Send + Sync {
    async fn prepare(
        &self,
        command: &str,
        call: &ToolContext,
    ) -> Result<(Launch, Option<AfterCommand>), ToolError>;

    /// Whether `NAME=value` can change which code a command runs. An intent declares those that the
    /// model has set.
    fn changes_programs(&self, _assignment: &str) -> bool {
        true
    }

    /// Hears of a variable that a command has exported, with a value that the command did not spell out.
    fn variable_was_loaded(&self, _name: &str, _value: &str) {}

    /// The [tag](nur_process::tag_of) that a job takes on before it is given input, since what it then
    /// does has a new cause.
    fn tag_for_input(&self) -> Option<u32> {
        None
    }

    /// Comes between that and the input.
    async fn job_was_retagged(&self) {}
}

/// Runs every command the same way.
#[async_trait]
impl Launcher for Launch {
    async fn prepare(&self, _: &str, _: &ToolContext) -> Result<(Launch, Option<AfterCommand>), ToolError> {
        Ok((self.clone(), None))
    }
}
