//! Where children run, and with what variables.

use std::{path::PathBuf, sync::Weak};

use nur_config::Config;
use nur_model::{ToolContext, ToolError, async_trait};
use nur_process::{Environment, EnvironmentFilter};
use nur_tools::{AfterCommand, Launch, Launcher};

use crate::session::{Session, upgrade};

pub(super) struct SessionLauncher(pub Weak<Session>);

#[async_trait]
impl Launcher for SessionLauncher {
    async fn prepare(
        &self,
        command: &str,
        call: &ToolContext,
    ) -> Result<(Launch, Option<AfterCommand>), ToolError> {
        let session = upgrade(&self.0)?;
        if call.host.unconfined() || !session.sandboxed() {
            return Ok((session.plain_launch(), None));
        }
        let (confined, after) =
            session.confine(session.plain_launch(), command, call.host.read_only()).await?;
        Ok((confined, Some(after)))
    }
}

impl Session {
    /// The variables that a command, hook or server gets.
    pub(crate) fn child_environment(&self) -> Environment {
        self.filter_environment().0.with(self.exported_variables())
    }

    /// The user's variables: those that children get, and those kept from them.
    pub(crate) fn filter_environment(&self) -> (Environment, Environment) {
        let key_variable =
            self.chosen_model().and_then(|model| model.destination().key_variable().map(String::from));
        filter_environment(&self.config(), key_variable)
    }

    /// Outside the sandbox.
    pub(super) fn plain_launch(&self) -> Launch {
        Launch { supervisor: self.children.clone(), environment: self.child_environment() }
    }

    pub(crate) fn shell(&self) -> PathBuf {
        "bash".into()
    }
}

/// `key_variable` holds the key of the model in use.
pub(crate) fn filter_environment(
    config: &Config,
    key_variable: Option<String>,
) -> (Environment, Environment) {
    let wanted = &config.settings.shell_environment;
    // Whatever the user lets through, nur's own keys stay with nur.
    let mut own_keys = config.key_variables();
    own_keys.extend(key_variable);
    let filter = EnvironmentFilter {
        ignore_default_excludes: wanted.ignore_default_excludes,
        exclude_patterns: [wanted.exclude_patterns.clone(), own_keys].concat(),
        set_vars: wanted.set_vars.clone().into_iter().collect(),
    };
    filter.apply(config.env.iter().map(|(name, value)| (name.into(), value.into())))
}
