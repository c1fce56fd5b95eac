use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Backend, Enclosure, pnpm::Loan, snapshot::Snapshot};

// What programs print, in lower case, when they meet a wall.
const READ_ONLY: &[&str] = &["read-only file system"];
const DENIED: &[&str] = &["permission denied", "operation not permitted"];
const BUSY: &[&str] = &["resource busy"];
const ABSENT: &[&str] = &["no such file"];
const NO_LOOKUP: &[&str] = &["could not resolve host", "failure in name resolution", "eai_again"];

/// How many lines with an error are searched for a guarded path.
const MAX_ERRORS: usize = 200;
const MAX_EXPLAINED: usize = 4;

/// What a command was kept from doing, a sentence each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blocked {
    /// What would have worked outside the sandbox.
    pub by_walls: BTreeSet<String>,
    /// What [`Decide`](crate::Decide) said of the connections that it refused.
    pub refused: BTreeSet<String>,
}

/// Watches over one command, and is kept for as long as anything that it started runs. Protected
/// files are put back at each check, and when it is dropped.
#[must_use]
pub struct Watch {
    enclosure: Arc<Enclosure>,
    id: u64,
    _loan: Option<Loan>,
}

impl Watch {
    pub(crate) fn new(enclosure: Arc<Enclosure>, before: Vec<Snapshot>, loan: Option<Loan>) -> Self {
        enclosure.shared.traffic.forget_answers();
        Self { id: enclosure.shared.guard.open(before), enclosure, _loan: loan }
    }

    /// `output` is what the command printed, which is all there is to tell of a refused file.
    pub fn check(&self, output: &str) -> Blocked {
        let shared = &self.enclosure.shared;
        shared.guard.put_back();
        let mut blocked = shared.traffic.take_blocked();
        blocked.by_walls.extend(shared.guard.take_notes());
        let lower = output.to_ascii_lowercase();
        let any_error = [READ_ONLY, DENIED, BUSY, ABSENT].concat();
        if says(&lower, &any_error) {
            let errors = output.lines().zip(lower.lines()).filter(|(_, lower)| says(lower, &any_error));
            let explained = errors.take(MAX_ERRORS).filter_map(|(line, lower)| self.explain(line, lower));
            let mut seen = BTreeSet::new();
            blocked.by_walls.extend(explained.filter(|note| seen.insert(note.clone())).take(MAX_EXPLAINED));
        }
        if !self.enclosure.policy.open_network && says(&lower, NO_LOOKUP) {
            blocked
                .by_walls
                .insert("Other machines can be reached only by programs that honour $HTTPS_PROXY.".into());
        }
        blocked
    }

    fn explain(&self, error: &str, lower: &str) -> Option<String> {
        let layout = &self.enclosure.layout;
        let wall_from = |start: &PathBuf| match root_in(error, start, &layout.hidden) {
            Some(path) => Some(format!("{} is hidden from commands.", path.display())),
            None => root_in(error, start, &layout.protected)
                .filter(|_| !says(lower, ABSENT))
                .map(|path| format!("{} is read-only for commands.", path.display())),
        };
        // A relative path most likely starts at the first of these.
        let starts = [&self.enclosure.policy.project, &self.enclosure.shared.options.home];
        starts
            .into_iter()
            .find_map(wall_from)
            .or_else(|| says(lower, self.refusals()).then(|| self.what_is_writable()))
    }

    /// How this back end refuses a write.
    fn refusals(&self) -> &'static [&'static str] {
        if let Backend::Namespaces { .. } = self.enclosure.shared.backend { READ_ONLY } else { DENIED }
    }

    fn what_is_writable(&self) -> String {
        let Enclosure { layout, temp, .. } = &*self.enclosure;
        let writable: String =
            layout.writable.iter().map(|path| format!("{} and ", path.display())).collect();
        format!("Commands can write only to {writable}$TMPDIR ({}).", temp.display())
    }
}

fn says(text: &str, errors: &[&str]) -> bool {
    errors.iter().any(|error| text.contains(error))
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.enclosure.shared.guard.close(self.id);
    }
}

/// The one of `roots` that an error's text points into, if its relative paths begin at `start`.
fn root_in<'a>(error: &str, start: &Path, roots: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let words = error.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
    let mut paths = words.filter(|word| !word.is_empty()).map(|word| start.join(word));
    paths.find_map(|path| roots.iter().find(|root| path.starts_with(root)))
}
