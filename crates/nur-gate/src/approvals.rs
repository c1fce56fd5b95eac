//! What the person has allowed, and what was refused.

use std::collections::{BTreeSet, HashMap};

use nur_model::ToolError;
use nur_permissions::{Decision, Rule, RuleError};
use nur_protocol::Denial;
use parking_lot::Mutex;

/// The person's answers in one conversation.
#[derive(Debug, Default)]
pub struct Approvals {
    /// Held while a call waits for its answer, which may settle the calls behind it too.
    pub(crate) asking: tokio::sync::Mutex<()>,
    /// By host and port, since the last command began. One download opens many connections.
    pub(crate) connections: Mutex<HashMap<(String, u16), Result<(), ToolError>>>,
    pub(crate) reached: Mutex<BTreeSet<String>>,
    granted: Mutex<Vec<Rule>>,
}

impl Approvals {
    /// The allow rules that last as long as the conversation.
    pub fn granted(&self) -> Vec<Rule> {
        self.granted.lock().clone()
    }

    /// Each `HOST:PORT` that a command has been let connect to.
    pub fn hosts_reached(&self) -> Vec<String> {
        self.reached.lock().iter().cloned().collect()
    }

    pub(crate) fn grant(&self, rule: &str) -> Result<(), RuleError> {
        self.granted.lock().push(Rule::parse(Decision::Allow, rule, "this session")?);
        Ok(())
    }

    /// Takes a rule back, and returns whether it had been granted.
    pub fn revoke(&self, rule: &str) -> bool {
        self.granted.lock().extract_if(.., |granted| granted.to_string() == rule).count() > 0
    }
}

/// The calls that were refused during one turn.
#[derive(Debug, Default)]
pub struct Denials(Mutex<Vec<Denial>>);

impl Denials {
    pub(crate) fn add(&self, denial: Denial) {
        self.0.lock().push(denial);
    }

    pub fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.0.lock())
    }
}
