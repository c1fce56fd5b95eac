//! The session's tools, and which of them a request lists.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

use nur_model::{Tool, ToolSpec};
use nur_process::{Environment, EnvironmentFilter};

use crate::{Workspace, gate::{AskUser, Caller, SubmitPlan}, session::Session, skills::SkillTool, subagents::AgentTool};

struct Entry {
    name: &'static str,
    tool: Arc<dyn Tool>,
    /// Otherwise it is left to `tool_search`.
    listed: bool,
}

pub(crate) struct Toolbox(Vec<Entry>);

impl Toolbox {
    pub(crate) fn new(session: &Weak<Session>, _: &Workspace) -> Self {
        Self(vec![
            Entry { name: "agent", tool: Arc::new(AgentTool::new(session.clone())), listed: true },
            Entry { name: "ask_user", tool: Arc::new(AskUser), listed: false },
Entry { name: "submit_plan", tool: Arc::new(SubmitPlan(session.clone())), listed: false },
Entry { name: "skill", tool: Arc::new(SkillTool(session.clone())), listed: true },
        ])
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        self.0.iter().find(|entry| entry.name == name).map(|entry| entry.tool.clone())
    }

    /// The specs that a request lists, and the names of the tools that it leaves out.
    pub(crate) fn listing(&self, session: &Session, caller: &Caller) -> (Vec<ToolSpec>, Vec<String>) {
        let usable = self.0.iter().filter(|entry| caller.may_use(session, entry.name));
        let (listed, unlisted): (Vec<_>, Vec<_>) = usable.partition(|entry| entry.listed);
        (
            listed.iter().map(|entry| entry.tool.spec()).collect(),
            unlisted.iter().map(|entry| entry.name.into()).collect(),
        )
    }
}

impl Session {
    /// The variables that a command, hook or server gets.
    pub(crate) fn child_environment(&self) -> Environment {
        let config = self.config();
        let wanted = &config.settings.shell_environment;
        let filter = EnvironmentFilter {
            ignore_default_excludes: wanted.ignore_default_excludes,
            exclude_patterns: wanted.exclude_patterns.clone(),
            set_vars: wanted.set_vars.clone().into_iter().collect(),
        };
        let (kept, _dropped) =
            filter.apply(config.env.iter().map(|(name, value)| (name.into(), value.into())));
        kept.with(self.exported_variables())
    }

    pub(crate) fn shell(&self) -> PathBuf {
        "bash".into()
    }
}
