//! What a gate is given.

use std::{error::Error, sync::Arc};

use futures_util::future::BoxFuture;
use nur_agent::{Call, Toolbox};
use nur_model::{
    CancellationToken, FileDiff, Intent, OutputClass, Tool, ToolError, ToolOutput, Widening, async_trait,
};
use nur_permissions::{Action, Mode, Policy, Verdict};
use nur_secrets::Secrets;
use serde_json::Value;

/// The tools of one agent.
#[async_trait]
pub trait Tools: Send + Sync {
    /// The tool that a call means, and the call as that tool takes it.
    fn find(&self, call: Call) -> Result<(Arc<dyn Tool>, Call), ToolError>;

    /// Whether the agent may use a tool at all. The person's own calls are not held to this.
    fn may_use(&self, name: &str) -> bool;

    /// Whether anything that the agent started is still running.
    fn has_live_jobs(&self) -> bool {
        false
    }

    /// Waits until the tool of a call can be found, if it is on its way.
    async fn wait_for(&self, _call: &Call) {}
}

impl Tools for Toolbox {
    fn find(&self, call: Call) -> Result<(Arc<dyn Tool>, Call), ToolError> {
        Ok((Toolbox::find(self, &call.name)?.clone(), call))
    }

    fn may_use(&self, _: &str) -> bool {
        true
    }
}

/// The rules in force. They are asked for at each use, so they may change while a call waits.
#[async_trait]
pub trait Rules: Send + Sync {
    fn policy(&self) -> Arc<Policy>;

    /// Outranks the policy's own mode.
    fn mode(&self) -> Mode {
        self.policy().mode
    }

    /// Adds what the verdict on `actions` must know of the machine, such as how well commands are confined.
    async fn adapt(&self, policy: Policy, _actions: &[Action]) -> Policy {
        policy
    }

    /// Keeps an allow rule for later sessions.
    fn save(&self, _rule: &str) -> Result<(), Box<dyn Error>> {
        Err("there is nowhere to save it".into())
    }

    /// Makes a change to the session that the person took up in an approval.
    fn widen(&self, _widening: &Widening) -> Result<(), Box<dyn Error>> {
        Err("these rules cannot be changed".into())
    }

    /// Whether [`widen`](Self::widen) can work, so that approvals may offer it.
    fn can_widen(&self) -> bool {
        false
    }

    /// Where the person can add a rule, for advice.
    fn file(&self) -> String {
        "the rules".into()
    }
}

/// Rules that never change.
impl Rules for Arc<Policy> {
    fn policy(&self) -> Arc<Policy> {
        self.clone()
    }
}

/// What of a result the model is shown.
pub trait Results: Send + Sync {
    /// What is masked in it. With `None`, nothing is.
    fn secrets(&self) -> Option<Secrets>;

    fn max_chars(&self, class: OutputClass) -> Option<usize>;

    /// Cuts a result down to `max_chars`. It may block, and is not called on the executor's thread.
    fn shorten(&self, output: ToolOutput, max_chars: usize) -> ToolOutput;
}

/// Results as their tools gave them.
#[derive(Clone, Copy, Debug)]
pub struct Verbatim;

impl Results for Verbatim {
    fn secrets(&self) -> Option<Secrets> {
        None
    }

    fn max_chars(&self, _: OutputClass) -> Option<usize> {
        None
    }

    fn shorten(&self, output: ToolOutput, _: usize) -> ToolOutput {
        output
    }
}

/// A call whose tool has been found, and has accepted its arguments.
#[derive(Clone)]
pub struct PreparedCall {
    pub call: Call,
    pub intent: Intent,
    pub(crate) tool: Arc<dyn Tool>,
}

impl PreparedCall {
    /// A call of the same tool.
    pub fn with_arguments(&self, arguments: Value) -> Result<Self, ToolError> {
        let intent = self.tool.intent(&arguments)?;
        Ok(Self { call: Call { arguments, ..self.call.clone() }, intent, tool: self.tool.clone() })
    }

    /// The changes that the call would make to files.
    pub async fn preview(&self) -> Result<Vec<FileDiff>, ToolError> {
        self.tool.preview(&self.call.arguments).await
    }
}

/// A call that is allowed, or has been approved.
#[derive(Clone, Copy)]
pub struct ClearedCall<'a> {
    pub prepared: &'a PreparedCall,
    pub verdict: &'a Verdict,
    pub cancel: &'a CancellationToken,
}

/// What an observer makes of a call that no rule denies.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Review {
    #[default]
    Pass,
    /// With who refuses and why, as it would follow "blocked by".
    Refuse(String),
    Amend {
        /// To use in place of the model's. The call is then judged again.
        arguments: Option<Value>,
        /// Why the person must be asked, whatever the rules say.
        ask: Option<String>,
    },
}

/// The rest of a call: the observers that come later, and the tool.
pub type Run<'a> = BoxFuture<'a, ToolOutput>;

/// Something that takes part in every call, as hooks and undo do.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Comes before the person is asked.
    async fn before(&self, _call: &PreparedCall) -> Review {
        Review::Pass
    }

    /// Comes when the person is about to be asked. It may refuse the call, as [`Review::Refuse`] does.
    async fn before_asking(&self, _call: &PreparedCall) -> Option<String> {
        None
    }

    /// Does its work just before and just after awaiting `run`. The first observer is the outermost.
    async fn around(&self, _call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        run.await
    }
}
