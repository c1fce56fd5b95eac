//! Consent, tied to the content that the user was shown.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use similar::TextDiff;

use super::term::{Owner, Places, Request, Term};

/// Whose files ask for consent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Whose {
    /// The user's own files of Claude Code and Codex. Consent to them holds in every project.
    User,
    #[default]
    Project,
}

/// What some files ask for, and how much of it the user has granted.
///
/// Each setting, with the scripts that it runs, is granted on its own, and so is each agent. A change
/// to one suspends no other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Consent {
    pub whose: Whose,
    /// Everything that needs consent, granted or not.
    pub terms: Vec<Term>,
    /// The terms of all that is not in effect.
    pub waiting: Vec<Term>,
    /// The hooks among those that could stop a prompt or a call, each with where it is written.
    pub waiting_guards: Vec<String>,
    /// Whether the user has already refused all that waits.
    pub declined: bool,
    /// What was granted before, in the directories that were read.
    before: Vec<Term>,
    scopes: Vec<String>,
}

/// The user's earlier answers.
pub(crate) struct Saved<'a> {
    pub(crate) consented: Vec<&'a Term>,
    pub(crate) declined: HashSet<&'a String>,
    /// Whether all is granted for this run.
    pub(crate) trusts_all: bool,
}

pub(crate) struct Weighed {
    pub(crate) consent: Consent,
    /// Whether each request may apply.
    pub(crate) granted: Vec<bool>,
    /// The agent files that may be used.
    pub(crate) agents: Vec<PathBuf>,
}

impl Consent {
    pub(crate) fn weigh(
        whose: Whose,
        places: &Places<'_>,
        requests: &[Request<'_>],
        saved: &Saved<'_>,
    ) -> Weighed {
        let scopes = places.dirs.iter().map(|dir| places.relative(dir)).collect();
        let mut consent = Self { whose, scopes, ..Self::default() };
        consent.before =
            saved.consented.iter().copied().filter(|term| consent.answers_for(term)).cloned().collect();
        let known: HashSet<_> = consent.before.iter().map(|term| (term.owner, term.digest.clone())).collect();
        let is_known = |term: &Term| saved.trusts_all || known.contains(&(term.owner, term.digest.clone()));

        let items: Vec<_> = requests.iter().map(|request| request.terms(places)).collect();
        let group_of = |request: &Request<'_>| Some((request.layer.origin.clone(), request.group()?));
        let unknown = requests.iter().zip(&items).filter(|(_, terms)| !terms.iter().all(is_known));
        let held_groups: Vec<_> = unknown.filter_map(|(request, _)| group_of(request)).collect();
        let mut granted = Vec::new();
        for (request, terms) in requests.iter().zip(items) {
            let is_held = group_of(request).is_some_and(|group| held_groups.contains(&group));
            let is_granted = terms.iter().all(is_known) && !is_held;
            if !is_granted {
                tracing::debug!("`{}` at {} waits for consent", request.entry.label(), request.entry.origin);
                consent.waiting.extend(terms.iter().cloned());
                consent.waiting_guards.extend(request.guard_name());
            }
            granted.push(is_granted);
            consent.terms.extend(terms);
        }
        put_in_order(&mut consent.terms);
        put_in_order(&mut consent.waiting);

        let mut agents = Vec::new();
        for (dir, path) in if whose == Whose::Project { places.agent_files() } else { Vec::new() } {
            let term = Term::of_agent(&path, dir, places);
            if is_known(&term) {
                agents.push(path);
            } else {
                consent.waiting.push(term.clone());
            }
            consent.terms.push(term);
        }
        let is_refused = |term: &Term| saved.declined.contains(&term.digest);
        consent.declined = !consent.waiting.is_empty() && consent.waiting.iter().all(is_refused);
        Weighed { consent, granted, agents }
    }

    /// Whether a saved term is one that this consent replaces when it is granted.
    pub(crate) fn answers_for(&self, term: &Term) -> bool {
        match self.whose {
            Whose::User => term.owner != Owner::Project,
            Whose::Project => term.owner == Owner::Project && self.scopes.contains(&term.scope),
        }
    }

    /// Whether all of the settings, as opposed to the agents, are in effect.
    pub fn covers_settings(&self) -> bool {
        self.waiting.iter().all(|term| term.agent)
    }

    /// Whether the user consented once, and the files have changed since.
    pub fn has_changed(&self) -> bool {
        !self.waiting.is_empty() && !self.before.is_empty()
    }

    /// Every term, under the name of its file.
    pub fn listing(&self) -> String {
        listing(&self.terms)
    }

    /// What has changed since the user consented, as a unified diff.
    pub fn difference(&self) -> String {
        let before = listing(&self.before);
        let now = self.listing();
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &now);
        let diff = diff.unified_diff().header("trusted", "now").to_string();
        if diff.is_empty() { "A key or another masked value has changed.\n".into() } else { diff }
    }

    /// The keys and files that wait, each once.
    pub fn waiting_names(&self) -> Vec<&str> {
        let names = self.waiting.iter().map(|term| if term.key.is_empty() { &term.file } else { &term.key });
        let mut seen = HashSet::new();
        names.map(String::as_str).filter(|name| seen.insert(*name)).collect()
    }
}

fn listing(terms: &[Term]) -> String {
    let mut text = String::new();
    for group in terms.chunk_by(|a, b| a.file == b.file) {
        text.extend([&group[0].file, ":\n"]);
        text.extend(group.iter().flat_map(|term| term.text.lines()).flat_map(|line| ["    ", line, "\n"]));
    }
    text
}

/// Settings come before scripts, and each term is there once.
fn put_in_order(terms: &mut Vec<Term>) {
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.digest.clone()));
    terms.sort_by_key(|term| (term.owner, term.key.is_empty()));
}
