//! One agent's tools, and which of them a request lists.

use std::{sync::Arc, time::Duration};

use nur_agent::Call;
use nur_gate::{Caller, Observer, PreparedCall, Review, Tools};
use nur_hub::Hub;
use nur_model::{Tool, ToolError, ToolSpec, async_trait};
use nur_permissions::tool_matches;
use nur_protocol::Mode;
use nur_registry::{Listing as When, Target, ToolInfo};
use nur_settings::LiveSettings;
use nur_tools::{ApplyPatch, Shell, TOOL_CALL, ToolSearch, Workspace, tool_call_spec, unknown_tool};

use crate::{
    ask_user::AskUser, entry::Entry, kit::Kit, limits::Limits, mcp::Servers, skills::SkillTool,
    submit_plan::SubmitPlan,
};

const TOOL_SEARCH: &str = "tool_search";
/// How long `tool_search` waits for servers that are still starting.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

/// Which tools an agent may use.
#[derive(Clone)]
pub struct Access {
    pub settings: LiveSettings,
    pub caller: Caller,
    pub limits: Limits,
}

impl Access {
    pub fn may_use(&self, tool: &str) -> bool {
        let admits = |names: &Option<Vec<String>>| {
            names.as_ref().is_none_or(|names| names.iter().any(|name| tool_matches(name, tool)))
        };
        let is_kept_from_subagents = nur_registry::find(tool).is_some_and(|info| info.main_agent_only);
        self.limits.admit(tool)
            && admits(&self.settings.current().settings().allowed_tools)
            && !(is_kept_from_subagents && self.caller.parent().is_some())
    }
}

#[async_trait]
impl Observer for Access {
    async fn before(&self, call: &PreparedCall) -> Review {
        self.limits.objection(self.settings.current().policy(), call).map_or(Review::Pass, Review::Refuse)
    }
}

/// What a request says of the tools.
#[derive(Debug, Default)]
pub struct Listing {
    pub specs: Vec<ToolSpec>,
    /// The names of those that are left to `tool_search`.
    pub unlisted: Vec<String>,
}

pub struct Toolbox {
    access: Access,
    hub: Hub,
    entries: Vec<Entry>,
    servers: Servers,
    shell: Shell,
    workspace: Workspace,
}

impl Toolbox {
    /// `shared` are the tools that belong to no one agent.
    pub fn new(access: Access, hub: &Hub, kit: &Kit, mut shared: Vec<Entry>, servers: &Servers) -> Self {
        let settings = &access.settings;
        shared.extend([
            Entry::new("skill", SkillTool(settings.clone())),
            Entry::new("ask_user", AskUser),
            Entry::new("submit_plan", SubmitPlan { settings: settings.clone(), hub: hub.clone() }),
        ]);
        shared.sort_by_key(|entry| nur_registry::TOOLS.iter().position(|info| info.name == entry.name));
        let search = Entry::new(TOOL_SEARCH, tool_search(access.clone(), shared.clone(), servers.clone()));
        let entries = [kit.entries.clone(), vec![search], shared].concat();
        Self {
            access,
            hub: hub.clone(),
            entries,
            servers: servers.clone(),
            shell: kit.shell.clone(),
            workspace: kit.workspace.clone(),
        }
    }

    /// Puts a tool in the place of its namesake.
    pub fn with(mut self, entry: Entry) -> Self {
        self.entries.insert(0, entry);
        self
    }

    /// The call as the tool that it means takes it.
    fn translate(&self, Call { id, name, arguments }: Call) -> Result<Call, ToolError> {
        let (name, arguments) = self.workspace.translate(&name, arguments)?;
        Ok(Call { id, name, arguments })
    }

    /// For a request to `model`.
    pub fn listing(&self, model: &str) -> Listing {
        let can_search = self.access.may_use(TOOL_SEARCH) && self.access.may_use(TOOL_CALL);
        let mut listing = Listing::default();
        for entry in self.entries.iter().filter(|entry| self.access.may_use(&entry.name)) {
            match nur_registry::find(&entry.name) {
                Some(info) if can_search && !self.is_at_hand(info) => {
                    listing.unlisted.push(entry.name.clone())
                }
                Some(info) if self.is_spare(info, model) => {}
                _ => listing.specs.push(entry.tool.spec()),
            }
        }
        for offer in self.servers.offers().iter().filter(|offer| self.access.may_use(&offer.entry.name)) {
            if offer.is_listed || !can_search {
                listing.specs.push(offer.entry.tool.spec());
            } else {
                listing.unlisted.push(offer.group.clone());
            }
        }
        listing.specs.extend(self.access.may_use(TOOL_CALL).then(tool_call_spec));
        listing.unlisted.dedup();
        listing
    }

    /// The tools that speak to a person are listed when there is one, who may turn plan mode on at any time.
    fn is_at_hand(&self, info: &ToolInfo) -> bool {
        match info.listing {
            When::Always | When::EditsByReplacing | When::EditsByPatch => true,
            When::WithPerson => self.hub.can_ask(),
            When::WithPersonOrPlan => self.hub.can_ask() || self.access.settings.mode() == Mode::Plan,
            When::OnSearch => false,
        }
    }

    /// Whether a tool would only take up room: one that writes for an agent that cannot, or the way
    /// to edit that the model was not trained on.
    fn is_spare(&self, info: &ToolInfo, model: &str) -> bool {
        let only_reads = matches!(self.access.caller, Caller::Subagent { read_only: true, .. });
        let other_editor = if ApplyPatch::suits(model) { When::EditsByReplacing } else { When::EditsByPatch };
        (only_reads && info.target == Target::PathToWrite) || info.listing == other_editor
    }
}

#[async_trait]
impl Tools for Toolbox {
    fn find(&self, call: Call) -> Result<(Arc<dyn Tool>, Call), ToolError> {
        let call = self.translate(call)?;
        let offers = self.servers.offers();
        let entries = self.entries.iter().chain(offers.iter().map(|offer| &offer.entry));
        match entries.clone().find(|entry| entry.name == call.name) {
            Some(entry) => Ok((entry.tool.clone(), call)),
            None => Err(unknown_tool(
                &call.name,
                entries.map(|entry| entry.name.as_str()).filter(|name| self.access.may_use(name)),
            )),
        }
    }

    fn may_use(&self, name: &str) -> bool {
        self.access.may_use(name)
    }

    fn has_live_jobs(&self) -> bool {
        self.shell.jobs().iter().any(|job| job.ending.is_none())
    }

    /// The model may search for a tool, or know one from before a resume, whose server is still starting.
    async fn wait_for(&self, call: &Call) {
        if self.servers.is_empty() {
            return;
        }
        match self.translate(call.clone()) {
            Ok(call) if call.name == TOOL_SEARCH => {
                let _ = tokio::time::timeout(SEARCH_TIMEOUT, self.servers.all_settled()).await;
            }
            Ok(call) => self.servers.wait_for_server_of(&call.name).await,
            Err(_) => {}
        }
    }
}

/// It finds tools that would be listed too, since one may have arrived after the list was fixed.
fn tool_search(access: Access, shared: Vec<Entry>, servers: Servers) -> ToolSearch {
    ToolSearch::new(move || {
        let offers = servers.offers();
        let entries = shared.iter().chain(offers.iter().map(|offer| &offer.entry));
        entries.filter(|entry| access.may_use(&entry.name)).map(|entry| entry.tool.spec()).collect()
    })
}
