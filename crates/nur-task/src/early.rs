//! The files that a session reads before its first request, which are copied ahead of the rest.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use nur_changes::Entry;
use nur_config::{Config, HookEvent, McpTransport};

use crate::records::Assignment;

/// Where settings, skills and instructions are, beside the Markdown files.
const SETTINGS: &[&str] = &[
    ".agents",
    ".claude",
    ".clinerules",
    ".codex",
    ".cursor",
    ".cursorrules",
    ".gemini",
    ".github",
    ".gitignore",
    ".windsurfrules",
];
/// The names, or their endings, of the files that say what kind of project it is.
const MANIFESTS: &[&str] = &[
    ".toml",
    ".lock",
    ".gradle",
    ".kts",
    "-lock.json",
    "-lock.yaml",
    "CMakeLists.txt",
    "Gemfile",
    "Makefile",
    "composer.json",
    "go.mod",
    "package.json",
    "pom.xml",
    "requirements.txt",
    "setup.py",
    "tsconfig.json",
    "mix.exs",
    "Package.swift",
];
const MAX_ENTRIES: usize = 500;
const MAX_SCANNED_BYTES: u64 = 512 << 10;

/// Relative paths, or `None` if the session needs the whole copy, or too many files to be worth
/// copying first. `config` is that of the project.
pub(crate) fn paths(config: &Config, assignment: &Assignment) -> Option<Vec<PathBuf>> {
    let Assignment { project, directory, input, .. } = assignment;
    if runs_a_program_first(config) {
        return None;
    }
    let mut pending = consented_files(config, project)?;
    pending.extend(mentions(project, directory, &input.text));
    pending.extend(
        project
            .join(".git")
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
            .then(|| PathBuf::from(".git/HEAD")),
    );
    for level in directory.ancestors() {
        for name in fs::read_dir(project.join(level)).ok()?.flatten().map(|entry| entry.file_name()) {
            let is_settings =
                SETTINGS.iter().chain(&nur_config::PROJECT_SETTINGS).any(|known| name == *known);
            let is_manifest = MANIFESTS.iter().any(|ending| name.to_string_lossy().ends_with(ending));
            pending
                .extend((is_settings || is_manifest || is_markdown(name.as_ref())).then(|| level.join(name)));
        }
    }
    let mut found = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if found.len() + pending.len() > MAX_ENTRIES {
            return None;
        }
        let file = project.join(&path);
        if !found.insert(path.clone()) || file.is_symlink() && file.is_dir() {
            continue;
        }
        pending.extend(Entry::all_in(project, &path).into_iter().flatten().map(|entry| entry.path));
        if is_markdown(&path)
            && file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SCANNED_BYTES)
        {
            let text = fs::read_to_string(&file).unwrap_or_default();
            pending.extend(mentions(project, path.parent()?, &text));
        }
    }
    Some(found.into_iter().collect())
}

/// Such a program may read any file, and what it says is a part of the first request.
fn runs_a_program_first(Config { settings, .. }: &Config) -> bool {
    let is_early = |event| matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
    settings.hooks.iter().any(|hook| hook.enabled && is_early(hook.event))
        || settings
            .mcp_servers
            .values()
            .any(|server| matches!(server.transport, Some(McpTransport::Stdio { .. })))
        || settings.providers.values().any(|provider| provider.api_key_command.is_some())
}

/// The project's scripts that consent is tied to, without which their hooks would not be trusted.
/// `None` if one has a name that does not lead straight to it.
fn consented_files(config: &Config, project: &Path) -> Option<Vec<PathBuf>> {
    let terms = config.consents().into_iter().flat_map(|consent| &consent.terms);
    let files = terms.filter(|term| term.key.is_empty()).map(|term| Path::new(&term.file));
    let is_plain = |file: &Path| project.join(file).is_file() && file.iter().all(|step| step != "..");
    files
        .filter(|file| file.is_relative() && !file.starts_with("~"))
        .map(|file| is_plain(file).then(|| file.into()))
        .collect()
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
}

/// What `@path` names in a text that is read in `directory`.
fn mentions<'a>(project: &'a Path, directory: &'a Path, text: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    let words = text
        .split('@')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| c.is_whitespace() || ",;:)`\"".contains(c)).next());
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty()).filter_map(move |word| {
        let real = project.join(directory).join(word).canonicalize().ok()?;
        let inside = real.strip_prefix(project).ok()?;
        (inside.components().next() != Some(Component::Normal(".git".as_ref()))).then(|| inside.to_owned())
    })
}
