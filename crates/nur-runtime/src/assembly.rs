//! Putting an agent's tools and its gate together. A new tool or observer is added to a list here.

use std::sync::Arc;

use nur_gate::{Caller, Gate, Observer};
use nur_hook_runner::{HookRunner, StopHooks};
use nur_memory::{CodeSearch, MemoryTool};
use nur_rewind::AroundStopHooks;
use nur_state::{agent_state::AgentState, results::SessionResults};
use nur_toolbox::{Entry, ImageCheck, Toolbox};

use crate::scope::Scope;

/// The tools of an agent for this turn. `spawner` is the tool that starts subagents, which is given
/// since it needs this module in turn.
pub(crate) fn toolbox(scope: &Scope, agent: &AgentState, spawner: Entry) -> Toolbox {
    let settings = scope.settings();
    let mut shared = vec![
        spawner,
        Entry::new("code_search", CodeSearch(settings.clone())),
        Entry::new("memory", MemoryTool(settings.clone())),
    ];
    shared.extend(scope.conversation.web.entries.iter().cloned());
    Toolbox::new(agent.access.clone(), scope.hub(), &agent.kit, shared, &scope.services.mcp)
}

pub(crate) fn gate(scope: &Scope, agent: &AgentState, tools: Arc<Toolbox>) -> Gate {
    let observers: Vec<Arc<dyn Observer>> = vec![
        scope.services.verification.observer(),
        Arc::new(scope.services.verification.activity().clone()),
        agent.instructions.clone(),
        // Outside the hooks, so that what a formatter did is undone too.
        Arc::new(scope.services.undo.clone()),
        Arc::new(scope.hooks_of(agent)),
        Arc::new(nur_rewind::BeforeHooks(scope.services.undo.clone())),
        // After the hooks, which may change the arguments.
        Arc::new(agent.access.clone()),
        Arc::new(agent.confined.clone()),
        Arc::new(ImageCheck),
    ];
    let caller = agent.access.caller.clone();
    let results = SessionResults {
        services: scope.services.clone(),
        conversation: scope.conversation.clone(),
        has_own_window: caller != Caller::MainAgent,
    };
    Gate { tools, approver: scope.approver(), observers, results: Arc::new(results), caller }
}

/// `subagent` is its type, for a matcher.
pub(crate) fn stop_hooks(
    scope: &Scope,
    runner: HookRunner,
    subagent: Option<String>,
) -> AroundStopHooks<StopHooks> {
    let cancel = runner.cancel.clone();
    AroundStopHooks { undo: scope.services.undo.clone(), hooks: StopHooks::new(runner, subagent), cancel }
}
