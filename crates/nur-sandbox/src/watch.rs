use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use crate::{Backend, Enclosure, layout::is_within, snapshot::Snapshot};

// What programs print, in lower case, when they meet a wall.
const READ_ONLY: &[&str] = &["read-only file system"];
const DENIED: &[&str] = &["permission denied", "operation not permitted"];
const IN_THE_WAY: &[&str] = &["resource busy", "no such file"];
const NO_LOOKUP: &[&str] = &["could not resolve host", "failure in name resolution", "eai_again"];

/// How many lines with an error are searched for a guarded path.
const MAX_ERRORS: usize = 200;
const MAX_EXPLAINED: usize = 4;

/// Watches over one command. Protected files are put back when it is finished or dropped.
#[must_use]
pub struct Watch {
    enclosure: Arc<Enclosure>,
    id: u64,
}

impl Watch {
    pub(crate) fn new(enclosure: Arc<Enclosure>, before: Vec<Snapshot>) -> Self {
        enclosure.shared.traffic.forget_answers();
        Self { id: enclosure.shared.guard.open(before), enclosure }
    }

    /// What the sandbox blocked or put back, a sentence each, for whoever ran the command.
    pub fn finish(self, output: &str) -> Vec<String> {
        let guard = &self.enclosure.shared.guard;
        guard.close(self.id);
        let mut notes = guard.take_notes();
        notes.extend(self.enclosure.shared.traffic.take_refusals());
        let lower = output.to_ascii_lowercase();
        let says = |text: &str, errors: &[&str]| errors.iter().any(|error| text.contains(error));
        let any_error = [READ_ONLY, DENIED, IN_THE_WAY].concat();
        if says(&lower, &any_error) {
            let errors = output.lines().zip(lower.lines()).filter(|(_, lower)| says(lower, &any_error));
            let named: BTreeSet<_> = errors
                .take(MAX_ERRORS)
                .map(|(line, lower)| {
                    self.guarded_path_in(line)
                        .or_else(|| says(lower, self.refusals()).then(|| self.what_is_writable()))
                })
                .collect();
            notes.extend(named.into_iter().flatten().take(MAX_EXPLAINED));
        }
        if !self.enclosure.policy.open_network && says(&lower, NO_LOOKUP) {
            notes.push("Other machines can be reached only by programs that honour $HTTPS_PROXY.".to_owned());
        }
        notes
    }

    /// How this back end refuses a write.
    fn refusals(&self) -> &'static [&'static str] {
        if let Backend::Namespaces { .. } = self.enclosure.shared.backend { READ_ONLY } else { DENIED }
    }

    fn guarded_path_in(&self, error: &str) -> Option<String> {
        let Enclosure { policy, layout, shared, .. } = &*self.enclosure;
        let words = error.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
        // A relative path most likely starts at one of these.
        let places = |word| [&policy.project, &shared.options.home].map(|start| start.join(word));
        words.filter(|word| !word.is_empty()).flat_map(places).find_map(|path| {
            let path: PathBuf = path.components().collect();
            if is_within(&path, &layout.hidden) {
                return Some(format!("{} is hidden from commands.", path.display()));
            }
            is_within(&path, &layout.protected)
                .then(|| format!("{} is read-only for commands.", path.display()))
        })
    }

    fn what_is_writable(&self) -> String {
        let Enclosure { layout, temp, .. } = &*self.enclosure;
        let writable: String =
            layout.writable.iter().map(|path| format!("{} and ", path.display())).collect();
        format!("Commands can write only to {writable}$TMPDIR ({}).", temp.display())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.enclosure.shared.guard.close(self.id);
    }
}
