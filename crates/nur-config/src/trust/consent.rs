//! Consent, tied to the content that the user was shown.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::TextDiff;

use super::scripts::{Scripts, is_compiled};
use crate::{files, mask, origin::printable, read::Entry};

/// Longer files are named by their digest in place of being shown.
const MAX_SHOWN_BYTES: usize = 64 << 10;

/// One thing that needs consent: a setting, a script that one runs, or a custom agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// Relative to the project's root.
    pub file: String,
    /// The setting as `key = value`, with keys masked, or the text of the file.
    pub text: String,
    /// The setting's key. Empty for a file.
    pub key: String,
    /// The directory whose settings brought it in, relative to the project's root.
    pub(crate) scope: String,
    /// An agent is trusted on its own. All other terms hold together or not at all.
    pub(crate) agent: bool,
    pub(crate) digest: String,
}

impl Term {
    pub(crate) fn is_agent(&self) -> bool {
        self.agent
    }

    fn new(file: String, key: String, text: &str, content: &[u8], scope: String) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in [file.as_bytes(), key.as_bytes(), content] {
            hasher.update(blake3::hash(part).as_bytes());
        }
        let text = printable(&text.replace("\r\n", "\n"));
        Self { file, text, key, scope, agent: false, digest: hasher.finalize().to_string() }
    }

    fn of_file(path: &Path, root: &Path, scope: String) -> Self {
        let mut hasher = blake3::Hasher::new();
        let content =
            File::open(path).and_then(|file| hasher.update_reader(file).map(|hasher| hasher.finalize()));
        let content = content.map_or_else(|error| error.to_string(), |digest| digest.to_string());
        // A link could bring a private file from elsewhere onto the screen and into the state.
        let inside = path.canonicalize().is_ok_and(|real| real.starts_with(root));
        let text = files::read(path).ok().flatten().filter(|text| inside && text.len() <= MAX_SHOWN_BYTES);
        let text = text.unwrap_or_else(|| format!("(not shown; its BLAKE3 digest is {content})"));
        Self::new(relative(path, root), String::new(), &text, content.as_bytes(), scope)
    }
}

fn relative(path: &Path, root: &Path) -> String {
    printable(&path.strip_prefix(root).unwrap_or(path).to_string_lossy()).replace('\n', "\\n")
}

/// What a project asks for, and how much of it the user has granted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Consent {
    /// Everything in the project that needs consent, granted or not.
    pub terms: Vec<Term>,
    /// The terms that are not in effect.
    pub waiting: Vec<Term>,
    /// Whether the user has already refused all that waits.
    pub declined: bool,
    /// What was granted before, in the directories that were read.
    before: Vec<Term>,
    pub(crate) scopes: Vec<String>,
}

impl Consent {
    /// Weighs the project's `entries` that need consent, each with its directory, and the agents in
    /// `dirs`. Also returns the agent files that may be used.
    pub(crate) fn weigh(
        root: &Path,
        dirs: &[&Path],
        entries: &[(&Entry, &Path)],
        consented: &[Term],
        declined: &BTreeSet<String>,
        trust_all: bool,
    ) -> (Self, Vec<PathBuf>) {
        let scopes: Vec<_> = dirs.iter().map(|dir| relative(dir, root)).collect();
        let before: Vec<_> = consented.iter().filter(|term| scopes.contains(&term.scope)).cloned().collect();
        let known: HashSet<_> = before.iter().map(|term| &term.digest).collect();
        let granted = |term: &Term| trust_all || known.contains(&term.digest);

        let mut terms = setting_terms(root, entries);
        let mut waiting = if terms.iter().all(granted) { Vec::new() } else { terms.clone() };
        let mut agents = Vec::new();
        for (dir, path) in
            dirs.iter().flat_map(|dir| agent_files(dir).into_iter().map(move |path| (dir, path)))
        {
            let term = Term { agent: true, ..Term::of_file(&path, root, relative(dir, root)) };
            if granted(&term) {
                agents.push(path)
            } else {
                waiting.push(term.clone())
            }
            terms.push(term);
        }
        let declined = waiting.iter().all(|term| declined.contains(&term.digest)) && !waiting.is_empty();
        (Self { terms, waiting, declined, before, scopes }, agents)
    }

    /// Whether the project's settings, as opposed to its agents, are in effect.
    pub fn covers_settings(&self) -> bool {
        self.waiting.iter().all(|term| term.agent)
    }

    /// Whether the user consented once, and the project has changed since.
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
        let diff = TextDiff::from_lines(&before, &now).unified_diff().header("trusted", "now").to_string();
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

pub(crate) fn setting_terms(root: &Path, entries: &[(&Entry, &Path)]) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut script_terms = Vec::new();
    for (entry, dir) in entries {
        let scope = relative(dir, root);
        let file = relative(entry.origin.path().unwrap_or(dir), root);
        let text = format!("{} = {}", entry.label(), mask::inline(&mask::masked(entry)));
        let content = entry.value.to_string();
        terms.push(Term::new(file, printable(&entry.label()), &text, content.as_bytes(), scope.clone()));

        let scripts = scripts_run_by(entry, dir, root);
        // The system's programs are not the project's to change.
        let files = scripts.files.iter().filter(|path| path.starts_with(root) || !is_compiled(path));
        script_terms.extend(files.map(|path| Term::of_file(path, root, scope.clone())));
        script_terms.extend(scripts.package_scripts.iter().map(|(name, script)| {
            let text = format!("scripts.{name} = {}", Value::from(script.as_str()));
            Term::new("package.json".into(), String::new(), &text, text.as_bytes(), scope.clone())
        }));
    }
    let mut seen = HashSet::new();
    terms.extend(script_terms.into_iter().filter(|term| seen.insert(term.digest.clone())));
    terms
}

fn scripts_run_by(entry: &Entry, dir: &Path, root: &Path) -> Scripts {
    let mut scripts = Scripts::default();
    let field = |name: &str| entry.value[name].as_str();
    match (entry.key.path, &entry.value) {
        ("hooks", _) => {
            if let Some(script) = field("script").map(|script| dir.join(script)).filter(|path| path.is_file())
            {
                scripts.add_file(script, root);
            }
            scripts.add_line(field("command").unwrap_or_default(), root);
            scripts.follow_package_scripts(root);
        }
        ("mcp_servers", server) => {
            let words = field("command")
                .into_iter()
                .chain(super::elements(&server["args"]).filter_map(Value::as_str));
            let line = shlex::try_join(words).unwrap_or_default();
            let cwd = field("cwd").map_or(root.into(), |cwd| dir.join(cwd));
            scripts.add_line(&line, &cwd);
            scripts.follow_package_scripts(&cwd);
        }
        ("auto_lint" | "auto_test", Value::String(command)) => scripts.add_line(command, root),
        ("auto_lint", Value::Bool(true)) => scripts.add_package_scripts(&["lint".into()], root),
        ("auto_test", Value::Bool(true)) => scripts.add_package_scripts(&["test".into()], root),
        _ => {}
    }
    scripts
}

fn agent_files(dir: &Path) -> Vec<PathBuf> {
    let paths =
        fs::read_dir(dir.join(".nur/agents")).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_markdown =
        |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let mut paths: Vec<_> = paths.filter(|path| is_markdown(path) && path.is_file()).collect();
    paths.sort();
    paths
}
