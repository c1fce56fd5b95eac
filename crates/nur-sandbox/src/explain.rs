//! Says which wall a command met, and what would let it through.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{Enclosure, layout::is_within};

// What programs print, in lower case, when they meet a wall.
const READ_ONLY: &[&str] = &["read-only file system"];
const DENIED: &[&str] = &["permission denied", "operation not permitted"];
const BUSY: &[&str] = &["resource busy"];
const ABSENT: &[&str] = &["no such file"];
/// What git says of a file that is hidden.
const NOT_A_FILE: &[&str] = &["unsupported file type", "can only add regular files"];
const PORT_TAKEN: &[&str] = &["address already in use", "eaddrinuse"];
const NO_LOOKUP: &[&str] = &["could not resolve host", "failure in name resolution", "eai_again"];

/// How many lines with an error are searched for a guarded path.
const MAX_ERRORS: usize = 200;
const MAX_EXPLAINED: usize = 4;

/// Directories in the home directory that each hold those of many programs.
const SHARED_BY_PROGRAMS: &[&str] =
    &[".config", ".cache", ".local", "share", "state", "Library", "Caches", "Application Support"];

impl Enclosure {
    /// `refused_writes` are those that were seen. Where none can be, `output` is all there is to go by.
    pub(crate) fn explain(&self, output: &str, mut refused_writes: BTreeSet<PathBuf>) -> BTreeSet<String> {
        let sees_writes = self.shared.backend.sees_writes() && !self.policy.read_only;
        let refusals = if self.shared.backend.has_namespaces() { READ_ONLY } else { DENIED };
        let mut notes = BTreeSet::new();
        let mut is_write_refused = false;
        let lower = output.to_ascii_lowercase();
        let any_error = [READ_ONLY, DENIED, BUSY, ABSENT, NOT_A_FILE].concat();
        let lines = says(&lower, &any_error).then(|| output.lines().zip(lower.lines())).into_iter().flatten();
        for (line, lower) in lines.filter(|(_, lower)| says(lower, &any_error)).take(MAX_ERRORS) {
            if let Some(note) = self.wall_named_in(line, lower) {
                notes.extend((notes.len() < MAX_EXPLAINED).then_some(note));
            } else if !sees_writes && says(lower, refusals) {
                is_write_refused = true;
                let named = words(line).map(Path::new).filter(|path| path.is_absolute()).last();
                refused_writes.extend(named.filter(|_| !self.policy.read_only).map(Path::to_owned));
            }
        }
        refused_writes
            .retain(|path| !is_within(path, &self.layout.hidden) && !is_within(path, &self.layout.writable));
        // Of a directory and the parents that were to be made for it, only the first says whose it is.
        let all = refused_writes.clone();
        refused_writes.retain(|path| !all.iter().any(|other| other != path && other.starts_with(path)));
        if is_write_refused || !refused_writes.is_empty() {
            notes.insert(self.what_is_writable(&refused_writes));
        }
        if !self.policy.open_network && says(&lower, NO_LOOKUP) {
            notes.insert("Other machines can be reached only by programs that honour $HTTPS_PROXY.".into());
        }
        if self.shared.backend.has_namespaces() && says(&lower, PORT_TAKEN) {
            notes.insert(
                "lsof, fuser and ss show no port here. If one of your jobs holds this one, stop that job."
                    .into(),
            );
        }
        notes
    }

    fn wall_named_in(&self, error: &str, lower: &str) -> Option<String> {
        let layout = &self.layout;
        let wall_from = |start: &PathBuf| match root_in(error, start, &layout.hidden) {
            Some(path) if says(lower, NOT_A_FILE) => Some(format!(
                "{0} is hidden from commands, and has not changed. Leave it out, as in `git add -A -- . ':!{0}'`.",
                path.strip_prefix(start).unwrap_or(path).display()
            )),
            Some(path) => Some(format!("{} is hidden from commands.", path.display())),
            None => root_in(error, start, &layout.protected)
                .filter(|_| !says(lower, ABSENT))
                .map(|path| format!("{} is protected, so it is read-only for commands.", path.display())),
        };
        // A relative path most likely starts at the first of these.
        [&self.policy.project, &self.shared.options.home].into_iter().find_map(wall_from)
    }

    fn what_is_writable(&self, refused: &BTreeSet<PathBuf>) -> String {
        let writable: String =
            self.layout.writable.iter().map(|path| format!("{} and ", path.display())).collect();
        let rule = format!("Commands can write only to {writable}$TMPDIR ({})", self.temp.display());
        if refused.is_empty() {
            return rule + ".";
        }
        let paths: Vec<_> =
            refused.iter().take(MAX_EXPLAINED).map(|path| path.display().to_string()).collect();
        let entries: BTreeSet<_> =
            refused.iter().take(MAX_EXPLAINED).map(|path| self.entry_for(path)).collect();
        format!(
            "{rule}, so a write to {} was refused. If that matters, the user can allow it with `writable = {}` under [sandbox].",
            paths.join(", "),
            serde_json::json!(entries),
        )
    }

    /// The directory of the program that a path belongs to.
    fn entry_for(&self, path: &Path) -> String {
        let home = &self.shared.options.home;
        let Some(below) =
            [home.clone(), crate::layout::resolve(home)].iter().find_map(|home| path.strip_prefix(home).ok())
        else {
            return path
                .parent()
                .filter(|parent| !path.is_dir() && parent.parent().is_some())
                .unwrap_or(path)
                .display()
                .to_string();
        };
        let shared =
            below.iter().take_while(|name| SHARED_BY_PROGRAMS.iter().any(|shared| name == shared)).count();
        Path::new("~").join(below.iter().take(shared + 1).collect::<PathBuf>()).display().to_string()
    }
}

fn says(text: &str, errors: &[&str]) -> bool {
    errors.iter().any(|error| text.contains(error))
}

fn words(error: &str) -> impl Iterator<Item = &str> {
    error.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c)).filter(|word| !word.is_empty())
}

/// The one of `roots` that an error's text points into, if its relative paths begin at `start`.
fn root_in<'a>(error: &str, start: &Path, roots: &'a [PathBuf]) -> Option<&'a PathBuf> {
    words(error)
        .map(|word| start.join(word))
        .find_map(|path| roots.iter().find(|root| path.starts_with(root)))
}
