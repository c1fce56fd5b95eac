//! The rules that a session's gate goes by.

use std::{error::Error, sync::Arc};

use nur_gate::Rules;
use nur_model::{Widening, async_trait};
use nur_permissions::{Action, Mode, Policy};
use nur_settings::{policy_mode, with_signed_commits};

use crate::pool::Pool;

/// The settings' rules in the session's mode, with what the sandbox adds to a verdict.
pub struct SessionRules(pub Pool);

#[async_trait]
impl Rules for SessionRules {
    fn policy(&self) -> Arc<Policy> {
        self.0.settings().current().policy().clone()
    }

    fn mode(&self) -> Mode {
        policy_mode(self.0.settings().mode())
    }

    async fn adapt(&self, policy: Policy, actions: &[Action]) -> Policy {
        let mut policy = self.0.complete(policy);
        for action in actions {
            if let Some(port) = action.local_port().filter(|port| self.0.serves(*port)) {
                policy.add_own_server(port);
            }
            let Action::Command { command, cwd, .. } = action else { continue };
            policy.confinement = self.0.confinement().await;
            if nur_settings::may_commit(command) {
                let resolved = self.0.settings().current();
                let unsigned = policy.clone();
                let cwd = cwd.clone();
                let looking = tokio::task::spawn_blocking(move || {
                    with_signed_commits(unsigned, &resolved.config, &cwd)
                });
                policy = looking.await.unwrap_or(policy);
            }
        }
        policy
    }

    fn save(&self, rule: &str) -> Result<(), Box<dyn Error>> {
        Ok(self.0.settings().current().config.save_approval(rule)?)
    }

    fn widen(&self, widening: &Widening) -> Result<(), Box<dyn Error>> {
        Ok(match widening {
            Widening::AcceptEdits => self.0.settings().set_mode(nur_protocol::Mode::AcceptEdits),
            Widening::AddDirectory(path) => self.0.settings().add_directory(path),
        }?)
    }

    fn can_widen(&self) -> bool {
        true
    }

    fn file(&self) -> String {
        let places = self.0.settings().places();
        places.abbreviate(&places.data_home.join("permissions.toml"))
    }
}
