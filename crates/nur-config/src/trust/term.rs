//! The things that consent is given to.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scripts::{Scripts, is_compiled};
use crate::{
    files, mask,
    origin::printable,
    read::{Entry, Layer},
    redact::mask_words,
    settings::ENDPOINT_KEYS,
};

/// Longer files are named by their digest in place of being shown.
const MAX_SHOWN_BYTES: usize = 64 << 10;
/// A project may define a hundred agents. What one may do is at the head of its file.
const MAX_AGENT_LINES: usize = 20;
const MAX_AGENT_LINE_CHARS: usize = 200;

/// One thing that needs consent: a setting, a script that one runs, or a custom agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// Relative to the project's root, or else to the home directory after `~/`.
    pub file: String,
    /// The setting as `key = value`, with keys masked, or the text of the file.
    pub text: String,
    /// The setting's key. Empty for a file.
    pub key: String,
    /// The directory whose settings brought it in, relative to the project's root.
    pub(crate) scope: String,
    pub(crate) agent: bool,
    pub(crate) digest: String,
    #[serde(default)]
    pub(crate) owner: Owner,
}

/// Whose settings a term comes from, and so where consent to it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Owner {
    /// The user's, in every project.
    User,
    /// The user's, in this project alone. A hook of theirs may run a script that each project supplies.
    UserInProject,
    #[default]
    Project,
}

pub(crate) struct Places<'a> {
    pub(crate) root: &'a Path,
    pub(crate) home: Option<&'a Path>,
    /// From the project's root down to the working directory.
    pub(crate) dirs: Vec<&'a Path>,
    pub(crate) reads_claude: bool,
}

impl Places<'_> {
    pub(super) fn relative(&self, path: &Path) -> String {
        let text = path.strip_prefix(self.root).unwrap_or(path).to_string_lossy();
        printable(&text).replace('\n', "\\n")
    }

    /// The user's files have the same name from every project.
    fn name(&self, path: &Path, owner: Owner) -> String {
        let is_projects =
            owner == Owner::Project || (owner == Owner::UserInProject && path.starts_with(self.root));
        match self.home.and_then(|home| path.strip_prefix(home).ok()) {
            _ if is_projects => self.relative(path),
            Some(rest) => printable(&format!("~/{}", rest.display())),
            None => printable(&path.to_string_lossy()),
        }
    }

    /// The project's definitions of subagents, each with the directory that it belongs to.
    pub(super) fn agent_files(&self) -> Vec<(&Path, PathBuf)> {
        let folders = [".claude/agents", ".nur/agents"];
        let folders = &folders[usize::from(!self.reads_claude)..];
        let mut found = Vec::new();
        for (dir, folder) in self.dirs.iter().flat_map(|dir| folders.iter().map(move |folder| (*dir, folder)))
        {
            let files = nur_fs::files_below(&dir.join(folder), &["md"], Some(self.root));
            found.extend(files.into_iter().filter(|file| file.is_file()).map(|file| (dir, file)));
        }
        found
    }
}

/// An entry that needs consent.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) layer: &'a Layer,
    pub(crate) entry: &'a Entry,
}

impl Request<'_> {
    /// The setting, and then each script that it runs.
    pub(crate) fn terms(self, places: &Places<'_>) -> Vec<Term> {
        let Self { layer, entry } = self;
        let owner = match &layer.origin {
            origin if origin.in_project() => Owner::Project,
            _ if layer.local_servers.contains(&entry.name) => Owner::UserInProject,
            _ => Owner::User,
        };
        let scope = places.relative(&layer.base);
        let file = places.name(entry.origin.path().unwrap_or(&layer.base), owner);
        let text = format!("{} = {}", entry.label(), mask::inline(&mask::masked(entry)));
        let mut terms =
            vec![Term::new(file, printable(&entry.label()), &text, entry.value.to_string().as_bytes())];
        terms[0].owner = owner;

        let scripts = scripts_run_by(self, places);
        let here = owner.max(Owner::UserInProject);
        for path in &scripts.files {
            if places.dirs.first().is_some_and(|root| path.starts_with(root)) {
                terms.push(Term::of_file(path, places, here));
            } else if !is_compiled(path) {
                // A compiled program elsewhere is the system's, and changes with its updates.
                terms.push(Term::of_file(path, places, owner));
            }
        }
        for (name, script) in &scripts.package_scripts {
            let text = format!("scripts.{name} = {}", Value::from(script.as_str()));
            terms.push(Term {
                owner: here,
                ..Term::new("package.json".into(), String::new(), &text, text.as_bytes())
            });
        }
        terms.into_iter().map(|term| Term { scope: scope.clone(), ..term }).collect()
    }

    /// An address and its key apply together or not at all, or the key could go to another host.
    /// Entries of one file with the same group wait for each other.
    pub(super) fn group(self) -> Option<&'static str> {
        let path = self.entry.key.path;
        let table = ["web_search", "embeddings"].into_iter().find(|table| path.starts_with(table));
        table.or(ENDPOINT_KEYS.contains(&path).then_some("endpoint"))
    }

    /// What to call it, if it is a hook that can stop a prompt or a call.
    pub(super) fn guard_name(self) -> Option<String> {
        let Entry { key, value, origin, .. } = self.entry;
        let event =
            value["event"].as_str().filter(|event| matches!(*event, "PreToolUse" | "UserPromptSubmit"));
        let event = event.filter(|_| key.path == "hooks" && value["enabled"] != false)?;
        let shown = mask::masked(self.entry);
        let action =
            ["name", "command", "script", "url"].into_iter().find_map(|field| shown[field].as_str())?;
        let action: String = action.lines().next().unwrap_or_default().chars().take(100).collect();
        Some(printable(&format!("{event} hook `{action}` ({origin})")))
    }
}

impl Term {
    fn new(file: String, key: String, text: &str, content: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in [file.as_bytes(), key.as_bytes(), content] {
            hasher.update(blake3::hash(part).as_bytes());
        }
        let text = printable(&text.replace("\r\n", "\n"));
        let digest = hasher.finalize().to_string();
        Self { file, text, key, scope: String::new(), agent: false, digest, owner: Owner::Project }
    }

    fn of_file(path: &Path, places: &Places<'_>, owner: Owner) -> Self {
        let mut hasher = blake3::Hasher::new();
        let content =
            File::open(path).and_then(|file| hasher.update_reader(file).map(|hasher| hasher.finalize()));
        let content = content.map_or_else(|error| error.to_string(), |digest| digest.to_string());
        // A project's link could bring a private file from elsewhere onto the screen and into the state.
        let may_show =
            owner == Owner::User || path.canonicalize().is_ok_and(|real| real.starts_with(places.root));
        let text = files::read(path).ok().flatten().filter(|text| may_show && text.len() <= MAX_SHOWN_BYTES);
        let text = text.map_or_else(
            || format!("(not shown; its BLAKE3 digest is {content})"),
            |text| {
                if owner == Owner::User { mask_words(&text) } else { text }
            },
        );
        Self { owner, ..Self::new(places.name(path, owner), String::new(), &text, content.as_bytes()) }
    }

    pub(super) fn of_agent(path: &Path, dir: &Path, places: &Places<'_>) -> Self {
        let term = Self::of_file(path, places, Owner::Project);
        let shorten = |line: &str| match line.char_indices().nth(MAX_AGENT_LINE_CHARS) {
            Some((end, _)) => format!("{}…\n", &line[..end]),
            None => format!("{line}\n"),
        };
        let mut text: String = term.text.lines().take(MAX_AGENT_LINES).map(shorten).collect();
        if let Some(more @ 1..) = term.text.lines().count().checked_sub(MAX_AGENT_LINES) {
            text += &format!("(and {more} more lines; its digest is {})", &term.digest[..12]);
        }
        Self { text, agent: true, scope: places.relative(dir), ..term }
    }
}

fn scripts_run_by(Request { layer, entry }: Request<'_>, places: &Places<'_>) -> Scripts {
    let dir = &layer.base;
    let root = places.root;
    let mut scripts = Scripts { home: places.home.map(Path::to_path_buf), ..Scripts::default() };
    let field = |name: &str| entry.value[name].as_str();
    match (entry.key.path, &entry.value) {
        ("hooks", _) => {
            if let Some(script) = field("script").map(|script| dir.join(script)).filter(|path| path.is_file())
            {
                scripts.add_file(script, root);
            }
            let runs_in = if layer.format.is_taken_in_part() { dir } else { root };
            scripts.add_line(field("command").unwrap_or_default(), runs_in);
            scripts.follow_package_scripts(runs_in);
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
        ("providers", _) => scripts.add_line(field("api_key_command").unwrap_or_default(), dir),
        ("auto_lint" | "auto_test", Value::String(command)) => scripts.add_line(command, root),
        ("auto_lint", Value::Bool(true)) => scripts.add_package_scripts(&["lint".into()], root),
        ("auto_test", Value::Bool(true)) => scripts.add_package_scripts(&["test".into()], root),
        _ => {}
    }
    scripts
}
