//! One check with no conversation around it, as a scratch copy needs.

use std::sync::Arc;

use nur_agent::Halt;
use nur_checks::CheckResult;
use nur_settings::Workspace;
use nur_state::{conversation::Conversation, services::Services};

use crate::{main_agent, scope::Scope};

/// It passes the gate like any other.
pub async fn run_alone(workspace: Workspace, check: &nur_task::ScratchCheck) -> Result<CheckResult, Halt> {
    let journal = workspace.sessions().create(&workspace.config.cwd);
    let services =
        Arc::new(Services::new(workspace, Default::default(), crate::Options::default(), Default::default()));
    let conversation = Conversation::new(&services, journal).into();
    let scope = Scope { services, commands: &[], conversation, turn: Arc::default() };
    let result =
        nur_until::run_with_earlier_answers(&main_agent::gate(&scope), check, &scope.places().cwd).await;
    scope.services.stop().await;
    result
}
