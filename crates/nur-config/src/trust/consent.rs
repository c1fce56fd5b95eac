//! Consent, tied to the content that the user was shown.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::TextDiff;

use super::scripts::{Reach, is_compiled};
use crate::{Config, Error, files, origin::printable, read::Entry, show, state::ProjectState};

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
    scope: String,
    /// An agent is trusted on its own. All other terms hold together or not at all.
    agent: bool,
    digest: String,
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
    scopes: Vec<String>,
}

impl Consent {
    /// Weighs the project's `entries` that need consent, each with its directory, and the agents in
    /// `dirs`. Also returns the agent files that may be used.
    pub(crate) fn weigh(
        root: &Path,
        dirs: &[&Path],
        entries: &[(&Entry, &Path)],
        state: &ProjectState,
        trust_all: bool,
    ) -> (Self, Vec<PathBuf>) {
        let scopes: Vec<_> = dirs.iter().map(|dir| relative(dir, root)).collect();
        let before: Vec<_> =
            state.consented.iter().filter(|term| scopes.contains(&term.scope)).cloned().collect();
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
        let declined =
            waiting.iter().all(|term| state.declined.contains(&term.digest)) && !waiting.is_empty();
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
        let (before, now) = (listing(&self.before), self.listing());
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

fn setting_terms(root: &Path, entries: &[(&Entry, &Path)]) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut scripts = Vec::new();
    for (entry, dir) in entries {
        let scope = relative(dir, root);
        let file = relative(entry.origin.path().unwrap_or(dir), root);
        let text = format!("{} = {}", entry.label(), show::inline(&show::masked(entry)));
        let content = entry.value.to_string();
        terms.push(Term::new(file, printable(&entry.label()), &text, content.as_bytes(), scope.clone()));

        let reach = reach(entry, dir, root);
        // The system's programs are not the project's to change.
        let files = reach.files.iter().filter(|path| path.starts_with(root) || !is_compiled(path));
        scripts.extend(files.map(|path| Term::of_file(path, root, scope.clone())));
        scripts.extend(reach.package_scripts.iter().map(|(name, script)| {
            let text = format!("scripts.{name} = {}", Value::from(script.as_str()));
            Term::new("package.json".into(), String::new(), &text, text.as_bytes(), scope.clone())
        }));
    }
    let mut seen = HashSet::new();
    terms.extend(scripts.into_iter().filter(|term| seen.insert(term.digest.clone())));
    terms
}

fn reach(entry: &Entry, dir: &Path, root: &Path) -> Reach {
    let mut reach = Reach::default();
    let field = |name: &str| entry.value[name].as_str();
    match (entry.key.path, &entry.value) {
        ("hooks", _) => {
            if let Some(script) = field("script").map(|script| dir.join(script)).filter(|path| path.is_file())
            {
                reach.add_file(script, root);
            }
            reach.add_line(field("command").unwrap_or_default(), root);
            reach.follow_package_scripts(root);
        }
        ("mcp_servers", server) => {
            let words = field("command")
                .into_iter()
                .chain(super::elements(&server["args"]).filter_map(Value::as_str));
            let line = shlex::try_join(words).unwrap_or_default();
            let cwd = field("cwd").map_or(root.into(), |cwd| dir.join(cwd));
            reach.add_line(&line, &cwd);
            reach.follow_package_scripts(&cwd);
        }
        ("auto_lint" | "auto_test", Value::String(command)) => reach.add_line(command, root),
        ("auto_lint", Value::Bool(true)) => reach.add_package_scripts(&["lint".into()], root),
        ("auto_test", Value::Bool(true)) => reach.add_package_scripts(&["test".into()], root),
        _ => {}
    }
    reach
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

impl Config {
    /// Consents to the terms as they were loaded, not as the files may be by now.
    pub fn grant_consent(&self) -> Result<(), Error> {
        self.grant(|_| true)
    }

    /// Consents to the terms that `chosen` picks, in place of earlier ones of that kind.
    pub(crate) fn grant(&self, chosen: impl Fn(&Term) -> bool) -> Result<(), Error> {
        let Consent { terms, scopes, .. } = &self.consent;
        self.update_project_state(|state| {
            state.consented.retain(|term| !(scopes.contains(&term.scope) && chosen(term)));
            state.consented.extend(terms.iter().filter(|term| chosen(term)).cloned());
            state.declined.clear();
        })
    }

    /// Remembers that the user refused what waits, so that only a change asks again.
    pub fn decline_consent(&self) -> Result<(), Error> {
        let digests = self.consent.waiting.iter().map(|term| term.digest.clone());
        self.update_project_state(|state| state.declined = digests.collect())
    }

    /// Withdraws all consent to this project. Saved approvals stay.
    pub fn revoke_consent(&self) -> Result<(), Error> {
        self.update_project_state(|state| {
            state.consented.clear();
            state.declined.clear();
        })
    }

    /// Trusts the project's `agents/NAME.md` as it stands, or stops doing so. `false` if there is none.
    pub fn set_agent_trusted(&self, name: &str, trusted: bool) -> Result<bool, Error> {
        let named =
            |term: &Term| term.agent && Path::new(&term.file).file_stem().is_some_and(|stem| stem == name);
        if trusted {
            self.grant(named)?;
        } else {
            self.update_project_state(|state| state.consented.retain(|term| !named(term)))?;
        }
        Ok(self.consent.terms.iter().any(named))
    }

    /// Whether the scripts that the project's hooks and servers run are still those that were
    /// consented to. The agent can edit them in the middle of a prompt, and they run unconfined.
    pub fn scripts_unchanged(&self) -> bool {
        let runs =
            |entry: &&Entry| entry.origin.in_project() && matches!(entry.key.path, "hooks" | "mcp_servers");
        let entries: Vec<_> = (self.layers.iter())
            .flat_map(|layer| layer.entries.iter().filter(runs).map(|entry| (entry, layer.base.as_path())))
            .collect();
        let known = |term: &Term| self.consent.terms.iter().any(|known| known.digest == term.digest);
        self.overrides.trust || setting_terms(self.workspace(), &entries).iter().all(known)
    }
}
