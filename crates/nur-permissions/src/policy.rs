use std::path::{Path, PathBuf};

use nur_registry::{Target, ToolInfo};

use crate::{
    Access, Decision, Mode, Place, Rule,
    command_pattern::CommandPattern,
    paths::{self, PathPattern},
};

/// How far the commands that are allowed will be confined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    /// By a sandbox that enforces the rules on paths.
    #[default]
    Full,
    /// By a sandbox that cannot hide every path that a deny rule covers.
    Weak,
    /// Not at all, though the user wants a sandbox.
    Unavailable,
    /// Not at all, by the user's choice.
    Off,
}

/// Everything that a verdict depends on.
#[derive(Clone, Debug)]
pub struct Policy {
    pub mode: Mode,
    pub confinement: Confinement,
    /// Sandboxed commands run unasked in `manual`, `accept-edits` and `auto-edit`.
    pub bash_auto_approve: bool,
    /// In `plan`, a command that is not known to be read-only asks before it runs.
    pub plan_asks: bool,
    /// Every host counts as known.
    pub open_network: bool,
    pub(crate) place: Place,
    pub(crate) entries: Vec<Entry>,
    pub(crate) outside: Vec<CommandPattern>,
}

/// A rule, with its pattern prepared for the kinds of subject that it can meet.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) rule: Rule,
    pub(crate) command: Option<CommandPattern>,
    pub(crate) path: Option<PathPattern>,
    /// Whether it allows nothing on this machine, whatever its pattern matches.
    pub(crate) spares_localhost: bool,
}

impl Policy {
    pub fn new(mode: Mode, place: Place) -> Self {
        Self {
            mode,
            confinement: Confinement::default(),
            bash_auto_approve: false,
            plan_asks: false,
            open_network: false,
            place,
            entries: Vec::new(),
            outside: Vec::new(),
        }
    }

    pub fn in_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Adds to what is known of the place. Its root and home must stay, since rules were read against them.
    pub fn with_place(self, change: impl FnOnce(Place) -> Place) -> Self {
        Self { place: change(self.place), ..self }
    }

    pub fn add(&mut self, rule: Rule) {
        if self.entries.iter().any(|known| known.rule == rule && !known.spares_localhost) {
            return;
        }
        let is_command = rule.is_for("bash") || rule.is_named("unsandboxed");
        let takes_path = |tool: &&ToolInfo| matches!(tool.target, Target::PathToRead | Target::PathToWrite);
        let is_path = nur_registry::TOOLS.iter().filter(takes_path).any(|tool| rule.is_for(tool.name));
        let command = is_command.then(|| CommandPattern::new(rule.pattern().unwrap_or("*")));
        let path = rule.pattern().filter(|_| is_path).map(|pattern| match &rule.path_glob {
            Some(glob) => PathPattern::of_glob(glob),
            None => PathPattern::new(&self.place.absolute(pattern.as_ref())),
        });
        self.entries.push(Entry { rule, command, path, spares_localhost: false });
    }

    /// Keeps the allow rules that have been added so far from letting a command out of the sandbox, or
    /// through to a port of this machine.
    pub fn narrow_allow_rules(&mut self) {
        let allows = |entry: &Entry| entry.rule.decision() == Decision::Allow;
        self.entries.retain(|entry| !allows(entry) || !entry.rule.is_named("unsandboxed"));
        for entry in &mut self.entries {
            entry.spares_localhost = allows(entry);
        }
    }

    /// Names commands that need the user's credentials, and so ask at once to leave the sandbox.
    /// The pattern is a glob, or the words that the command starts with.
    pub fn add_outside(&mut self, pattern: &str) {
        let more = if pattern.ends_with('*') { "" } else { " *" };
        self.outside.push(CommandPattern::new(&format!("{pattern}{more}")));
    }

    /// Allows a port of this machine on which a confined command listens.
    pub fn add_own_server(&mut self, port: u16) {
        if let Ok(rule) = Rule::parse(Decision::Allow, &format!("net:localhost:{port}"), "the sandbox") {
            self.add(rule);
        }
    }

    /// For a sandbox that cannot ask: the ports of this machine that allow rules name one by one.
    pub fn named_ports(&self) -> Vec<u16> {
        let rules = self.rules().filter(|rule| rule.decision() == Decision::Allow && rule.is_named("net"));
        rules.filter_map(|rule| rule.pattern()?.rsplit_once(':')?.1.parse().ok()).collect()
    }

    pub fn has_rule_against_a_host(&self) -> bool {
        self.rules().any(|rule| rule.decision() != Decision::Allow && rule.is_named("net"))
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.entries.iter().map(|entry| &entry.rule)
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Whether a search may show what is in a file that it came upon. `path` is taken as it is
    /// and also resolved where a rule needs that, so the usual case makes no system call.
    pub fn may_search(&self, path: &Path) -> bool {
        let path = paths::normalize(&self.place.absolute(path));
        let mut guards = self.all_path_guards(Access::Read).peekable();
        if guards.peek().is_some() {
            let resolved = paths::resolve(&path);
            if guards.any(|(_, pattern)| pattern.guards(&path) || pattern.guards(&resolved)) {
                return false;
            }
        }
        !self.place.is_secret(&path)
    }

    /// For a sandbox: the paths that deny rules keep from being read or written, each with all that
    /// is below it. A rule with a `*` is matched against the disk, which can take a while.
    pub fn denied_paths(&self, access: Access) -> Vec<PathBuf> {
        let denied = self.path_guards(access).filter(|(rule, _)| rule.decision() == Decision::Deny);
        denied.flat_map(|(_, pattern)| pattern.find(&self.place.root)).collect()
    }

    /// The deny and ask rules that hold for every tool, and for the programs that commands run.
    pub(crate) fn path_guards(&self, access: Access) -> impl Iterator<Item = (&Rule, &PathPattern)> {
        self.all_path_guards(access).filter(|(rule, _)| rule.path_glob.is_none())
    }

    fn all_path_guards(&self, access: Access) -> impl Iterator<Item = (&Rule, &PathPattern)> {
        (self.entries.iter())
            .filter_map(|entry| Some((&entry.rule, entry.path.as_ref()?)))
            .filter(move |(rule, _)| rule.decision() != Decision::Allow)
            .filter(move |(rule, _)| rule.access() == Some(access) || rule.is_named("*"))
    }
}
