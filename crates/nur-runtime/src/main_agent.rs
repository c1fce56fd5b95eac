//! The tools and the gate of the agent that the person talks to.

use nur_agent::{Call, Gate as _};
use nur_gate::{Caller, Gate};
use nur_model::ToolOutput;
use nur_session::Setup;
use nur_state::briefing::Briefing;
use nur_toolbox::{Entry, Toolbox};

use crate::{assembly, scope::Scope, subagents::AgentTool};

pub(crate) fn toolbox(scope: &Scope) -> Toolbox {
    assembly::toolbox(scope, &scope.conversation.main, AgentTool::entry(scope))
}

pub(crate) fn gate(scope: &Scope) -> Gate {
    assembly::gate(scope, &scope.conversation.main, toolbox(scope).into())
}

pub(crate) fn gate_with(scope: &Scope, tool: Entry) -> Gate {
    assembly::gate(scope, &scope.conversation.main, toolbox(scope).with(tool).into())
}

/// The system prompt and the tools that a conversation with `model` would begin with now.
pub fn fresh_setup(scope: &Scope, model: &str) -> Setup {
    Briefing::gather(&scope.services, &scope.conversation.main).setup(toolbox(scope).listing(model))
}

/// Runs a tool because the person said to. It asks nothing, but deny rules and hooks hold.
pub async fn call_for_person(scope: &Scope, call: &Call) -> ToolOutput {
    let main = &scope.conversation.main;
    let bash = main.kit.bash_for_person(&scope.services.shells, &main.confined);
    Gate { caller: Caller::Person, ..gate_with(scope, bash) }.run(call, &scope.turn.cancel).await
}
