//! Judges each action of a call, and lets the strictest finding decide.
//!
//! Every action goes through the same order: deny rules, plan mode's block, ask rules, allow
//! rules, the mode.

mod command;
mod command_files;
mod file;
mod network;
mod offer;
mod reason;

use std::path::PathBuf;

use reason::{Fact, distinct};

use crate::{
    Access, Action, Call, Confinement, Decision, Mode, Policy, Rule, Verdict, glob::Glob, policy::Entry,
};

const MAX_REASONS: usize = 5;
const MAX_QUOTED_CHARS: usize = 120;

pub(crate) fn judge(policy: &Policy, call: Call<'_>) -> Verdict {
    let mut judge = Judge {
        policy,
        call,
        findings: Vec::new(),
        unconfined: false,
        kept_inside: None,
        may_write: false,
        outside: None,
        secret_files: Vec::new(),
    };
    judge.tool();
    for action in call.actions {
        judge.may_write |= matches!(action, Action::Write(_) | Action::External { read_only: false, .. });
        match action {
            Action::Read(path) => judge.file_tool(Access::Read, path),
            Action::Write(path) => judge.file_tool(Access::Write, path),
            Action::Command { command, cwd, unsandboxed } => judge.command(command, cwd, *unsandboxed),
            Action::Fetch { url, private } => judge.fetch(url, *private),
            Action::Connect { host, port } => judge.connect(host, *port),
            Action::External { action, read_only } => judge.external(action, *read_only),
        }
    }
    judge.verdict()
}

struct Judge<'a> {
    policy: &'a Policy,
    call: Call<'a>,
    findings: Vec<Finding<'a>>,
    unconfined: bool,
    kept_inside: Option<String>,
    may_write: bool,
    outside: Option<PathBuf>,
    secret_files: Vec<PathBuf>,
}

struct Finding<'a> {
    decision: Decision,
    reason: Reason,
    rule: Option<&'a Rule>,
    offer: Option<String>,
}

enum Reason {
    Stated(String),
    ByMode(Fact),
}

impl<'a> Judge<'a> {
    /// Applies the deny and ask rules that name the tool alone, or the tool and its subject.
    fn tool(&mut self) {
        let Call { tool, subject, actions } = self.call;
        let is_parsed =
            actions.iter().any(|action| matches!(action, Action::Command { .. } | Action::Connect { .. }));
        self.guard(tool, |entry| {
            let is_plain = !is_parsed && entry.rule.access().is_none();
            entry.rule.is_for(tool)
                && entry.rule.pattern().is_none_or(|pattern| is_plain && Glob::new(pattern).matches(subject))
        });
    }

    fn external(&mut self, action: &str, read_only: bool) {
        let Call { tool, subject, .. } = self.call;
        let covers = |entry: &Entry| {
            let matches = |pattern| [action, subject].iter().any(|text| Glob::new(pattern).matches(text));
            entry.rule.is_for(tool) && entry.rule.pattern().is_none_or(matches)
        };
        self.guard(tool, covers);
        if self.mode() == Mode::Plan && !read_only {
            self.refuse_in_plan(format!("{} may change something", quote(tool)));
        } else if !self.allow(tool, covers) {
            self.by_mode(
                self.mode().is_auto(),
                format!("{} acts outside the project", quote(tool)),
                Some(tool.into()),
            );
        }
    }

    fn mode(&self) -> Mode {
        self.policy.mode
    }

    fn confinement(&self) -> Confinement {
        if self.mode() == Mode::Yolo { Confinement::Off } else { self.policy.confinement }
    }

    fn is_sandboxed(&self) -> bool {
        matches!(self.confinement(), Confinement::Full | Confinement::Weak)
    }

    /// The rules of one kind that the mode leaves in force.
    fn entries(&self, decision: Decision) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let is_off =
            matches!((decision, self.mode()), (Decision::Allow, Mode::Never) | (Decision::Ask, Mode::Yolo));
        self.policy.entries.iter().filter(move |entry| !is_off && entry.rule.decision() == decision)
    }

    /// The deny rules, then the ask rules.
    fn guards(&self) -> impl Iterator<Item = &'a Entry> + use<'a> {
        self.entries(Decision::Deny).chain(self.entries(Decision::Ask))
    }

    fn guard(&mut self, what: &str, covers: impl Fn(&Entry) -> bool) {
        if let Some(entry) = self.guards().find(|entry| covers(entry)) {
            self.by_rule(what, &entry.rule);
        }
    }

    /// Returns whether an allow rule covers it.
    fn allow(&mut self, what: &str, covers: impl Fn(&Entry) -> bool) -> bool {
        self.entries(Decision::Allow)
            .find(|entry| covers(entry))
            .map(|entry| self.by_rule(what, &entry.rule))
            .is_some()
    }

    fn by_rule(&mut self, what: &str, rule: &'a Rule) {
        let reason = format!("{} matches {}", quote(what), cite(rule));
        self.findings.push(Finding {
            decision: rule.decision(),
            reason: Reason::Stated(reason),
            rule: Some(rule),
            offer: None,
        });
    }

    /// Asks, in every mode, about something that might be what a rule guards.
    fn suspect(&mut self, what: &str, rule: &'a Rule) {
        let reason = format!("{} may get around {}", quote(what), cite(rule));
        self.findings.push(Finding {
            decision: Decision::Ask,
            reason: Reason::Stated(reason),
            rule: Some(rule),
            offer: None,
        });
    }

    fn by_mode(&mut self, runs: bool, fact: impl Into<Fact>, offer: Option<String>) {
        let is_allowed = self.mode() == Mode::Yolo || (runs && self.mode() != Mode::Never);
        self.findings.push(Finding {
            decision: if is_allowed { Decision::Allow } else { Decision::Ask },
            reason: Reason::ByMode(fact.into()),
            rule: None,
            offer: offer.filter(|_| !is_allowed),
        });
    }

    fn always_ask(&mut self, reason: String, offer: Option<String>) {
        if self.mode() != Mode::Yolo {
            self.find(Decision::Ask, reason, offer);
        }
    }

    fn refuse_in_plan(&mut self, fact: String) {
        self.find(Decision::Deny, format!("{fact}, which plan mode refuses"), None);
    }

    fn find(&mut self, decision: Decision, reason: String, offer: Option<String>) {
        self.findings.push(Finding { decision, reason: Reason::Stated(reason), rule: None, offer });
    }

    fn verdict(mut self) -> Verdict {
        if self.findings.is_empty() {
            self.find(
                Decision::Allow,
                format!("no rule covers it, and {} mode allows it", self.mode()),
                None,
            );
        }
        let decision = self.findings.iter().map(|finding| finding.decision).max().unwrap_or(Decision::Allow);
        self.findings.retain(|finding| finding.decision == decision);
        self.findings.sort_by_key(|finding| finding.rule.is_none());
        let mut stated = Vec::new();
        let mut facts = Vec::new();
        for finding in &self.findings {
            match &finding.reason {
                Reason::Stated(reason) => stated.push(reason.clone()),
                Reason::ByMode(fact) => facts.push(fact),
            }
        }
        let mut reasons = distinct(stated.into_iter());
        reasons
            .extend((!facts.is_empty()).then(|| reason::by_mode(&facts, decision, self.mode(), MAX_REASONS)));
        Verdict {
            decision,
            reason: reasons[..reasons.len().min(MAX_REASONS)].join("; "),
            rule: self.findings[0].rule.cloned(),
            offers: distinct(self.findings.into_iter().filter_map(|finding| finding.offer)),
            unconfined: self.unconfined,
            kept_inside: self.kept_inside,
            read_only: self.policy.mode == Mode::Plan,
            may_write: self.may_write,
            outside: self.outside,
            secret_files: self.secret_files,
        }
    }
}

fn cite(rule: &Rule) -> String {
    format!("the {} rule `{rule}` in {}", rule.decision(), rule.source())
}

/// One line of bounded length, in backquotes.
fn quote(text: &str) -> String {
    let shown: String =
        text.chars().take(MAX_QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if shown.len() < text.len() { "…" } else { "" })
}
