//! The session's tools, and which of them a request lists.

pub(crate) mod commands;
mod kit;
mod launch;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
};

use nur_agent::Halt;
use nur_config::Mode;
use nur_model::{Tool, ToolSpec};
use nur_tools::{ApplyPatch, TOOL_CALL, tool_call_spec};
use nur_web::Browser;
use parking_lot::Mutex;

use self::kit::Kit;
pub(crate) use self::launch::filter_environment;
use crate::{
    gate::{AskUser, Caller, SubmitPlan},
    memory::MemoryTool,
    search::CodeSearch,
    session::Session,
    skills::SkillTool,
    subagents::AgentTool,
    web,
};

const TOOL_SEARCH: &str = "tool_search";
/// The journal's value that holds which files the model has read, so that it need not after a resume.
const READS: &str = "reads";
const WRITERS: [&str; 3] = ["write_file", "edit_file", "apply_patch"];

#[derive(Clone)]
pub(crate) struct Entry {
    name: String,
    tool: Arc<dyn Tool>,
    /// Otherwise it is left to `tool_search`.
    listed: bool,
}

impl Entry {
    pub(crate) fn listed(name: impl Into<String>, tool: impl Tool + 'static) -> Self {
        Self { name: name.into(), tool: Arc::new(tool), listed: true }
    }

    pub(crate) fn unlisted(name: impl Into<String>, tool: impl Tool + 'static) -> Self {
        Self { listed: false, ..Self::listed(name, tool) }
    }
}

pub(crate) struct Toolbox {
    pub browser: Browser,
    session: Weak<Session>,
    /// The tools that all agents share.
    shared: Vec<Entry>,
    /// Tools that come and go, by the source that provides them.
    provided: Mutex<BTreeMap<String, Vec<Entry>>>,
    /// By the `agent` call that started a subagent; `None` is the main agent.
    kits: Mutex<HashMap<Option<String>, Arc<Kit>>>,
}

impl Toolbox {
    pub(crate) fn new(session: &Weak<Session>) -> Self {
        let browser = web::browser(session.clone());
        let shared = vec![
            Entry::listed("agent", AgentTool::new(session.clone())),
            Entry::listed("skill", SkillTool(session.clone())),
            Entry::unlisted("ask_user", AskUser),
            Entry::unlisted("code_search", CodeSearch(session.clone())),
            Entry::unlisted("memory", MemoryTool(session.clone())),
            Entry::unlisted("submit_plan", SubmitPlan(session.clone())),
            Entry::unlisted("web_fetch", web::fetch(session.clone())),
            Entry::unlisted("web_search", web::search(session.clone())),
            Entry::unlisted("browser", browser.clone()),
        ];
        Self { browser, session: session.clone(), shared, provided: Mutex::default(), kits: Mutex::default() }
    }

    /// Replaces the tools of one source, such as an MCP server. If they are unlisted, the system
    /// prompt names the source in their place.
    pub(crate) fn provide(&self, source: &str, tools: Vec<Entry>) {
        self.provided.lock().insert(source.into(), tools);
    }

    /// A tool as the main agent has it.
    pub(crate) fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        self.find_for(&Caller::main(&*self.session.upgrade()?), name)
    }

    /// Each agent has its own shell, and its own record of the files that it has read.
    pub(crate) fn find_for(&self, caller: &Caller, name: &str) -> Option<Arc<dyn Tool>> {
        let (kit, provided) = (self.kit(&*self.session.upgrade()?, caller), self.provided.lock());
        let mut entries = kit.entries.iter().chain(&self.shared).chain(provided.values().flatten());
        entries.find(|entry| entry.name == name).map(|entry| entry.tool.clone())
    }

    /// Ends an agent's jobs, and forgets its directory and what it has read.
    pub(crate) fn release(&self, parent: Option<String>) {
        self.kits.lock().remove(&parent);
    }

    pub(crate) fn recall_reads(&self, session: &Session) {
        let reads = session.journal.lock().value(READS).unwrap_or_default();
        self.kit(session, &Caller::main(session)).workspace.recall_reads(reads);
    }

    pub(crate) fn save_reads(&self, session: &Session) -> Result<(), Halt> {
        let reads = self.kit(session, &Caller::main(session)).workspace.latest_reads();
        if reads.is_empty() {
            return Ok(());
        }
        session.journal.lock().set_value(READS, &reads).map_err(Halt::error)
    }

    /// The specs that a request lists, and the names of the tools that it leaves out.
    pub(crate) fn listing(&self, session: &Session, caller: &Caller) -> (Vec<ToolSpec>, Vec<String>) {
        let (kit, provided) = (self.kit(session, caller), self.provided.lock().clone());
        let can_search = [TOOL_SEARCH, TOOL_CALL].iter().all(|name| caller.may_use(session, name));
        let spare_editor = spare_editor(session, caller);
        let own = kit.entries.iter().chain(&self.shared).map(|entry| (&entry.name, entry));
        let provided =
            provided.iter().flat_map(|(source, entries)| entries.iter().map(move |entry| (source, entry)));
        let (mut specs, mut unlisted) = (Vec::new(), Vec::new());
        for (label, entry) in own.chain(provided).filter(|(_, entry)| caller.may_use(session, &entry.name)) {
            let name = entry.name.as_str();
            if !entry.listed && !is_at_hand(session, name) && can_search {
                unlisted.push(label.clone());
            } else if Some(name) != spare_editor && !(caller.read_only && WRITERS.contains(&name)) {
                specs.push(entry.tool.spec());
            }
        }
        specs.extend(caller.may_use(session, TOOL_CALL).then(tool_call_spec));
        unlisted.dedup();
        (specs, unlisted)
    }

    /// What `tool_search` looks through. It includes tools that would be listed, since one may
    /// have arrived after the list was fixed.
    fn catalog(&self, session: &Session, caller: &Caller) -> Vec<ToolSpec> {
        let provided = self.provided.lock().clone();
        let entries = self.shared.iter().chain(provided.values().flatten());
        entries.filter(|entry| caller.may_use(session, &entry.name)).map(|entry| entry.tool.spec()).collect()
    }

    fn kit(&self, session: &Session, caller: &Caller) -> Arc<Kit> {
        self.kits
            .lock()
            .entry(caller.parent.clone())
            .or_insert_with(|| Arc::new(Kit::new(session, caller)))
            .clone()
    }
}

/// The tools that speak to a person are listed when there is one, who may turn plan mode on at any time.
fn is_at_hand(session: &Session, tool: &str) -> bool {
    match tool {
        "ask_user" => session.attended,
        "submit_plan" => session.attended || session.mode() == Mode::Plan,
        _ => false,
    }
}

/// Of the two tools that edit, the one that a request leaves out, if the caller may use both.
fn spare_editor(session: &Session, caller: &Caller) -> Option<&'static str> {
    let editors = ["apply_patch", "edit_file"];
    let spare = editors[usize::from(ApplyPatch::suits(&session.status().model))];
    editors.iter().all(|name| caller.may_use(session, name)).then_some(spare)
}
