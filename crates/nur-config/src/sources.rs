//! Which files, variables and flags there are, in the order that they apply.

use std::path::{Path, PathBuf};

use crate::{
    Diagnostic, Environment, Origin, Overrides, Product, files,
    read::{Format, Layer, typed},
    settings::ENDPOINT_KEYS,
};

pub(crate) const NATIVE: [(&str, Format); 3] = [
    ("config.toml", Format::Config),
    ("permissions.toml", Format::Permissions),
    ("hooks.toml", Format::Hooks),
];
const LURUS: [(&str, Format); 2] =
    [("settings.json", Format::LurusSettings), ("hooks.json", Format::LurusHooks)];
const CLAUDE: [(&str, Format); 2] =
    [("settings.json", Format::ClaudeSettings), ("settings.local.json", Format::ClaudeSettings)];
const CODEX: [(&str, Format); 2] = [("config.toml", Format::CodexConfig), ("hooks.json", Format::CodexHooks)];
/// Where an organisation puts its settings and instructions for Claude Code.
pub const CLAUDE_MANAGED_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
/// An organisation's other files of restrictions, which are not read.
const UNREAD_POLICIES: &[(Product, &str)] = &[
    #[cfg(target_os = "macos")]
    (Product::Claude, "/Library/Managed Preferences/com.anthropic.claudecode.plist"),
    #[cfg(target_os = "macos")]
    (Product::Claude, "/Library/Application Support/ClaudeCode/managed-mcp.json"),
    #[cfg(not(target_os = "macos"))]
    (Product::Claude, "/etc/claude-code/managed-mcp.json"),
    (Product::Codex, "/etc/codex/requirements.toml"),
];
const RETIRED: [&str; 3] = ["lurus.config.json", ".lurusrc", ".lurus/settings.local.json"];

/// Each key's variables, the preferred one first.
pub(crate) const VARIABLES: &[(&str, &[&str])] = &[
    ("model", &["NUR_MODEL", "META_MODEL", "MUSE_MODEL", "LURUS_MODEL"]),
    ("base_url", &["NUR_BASE_URL", "META_BASE_URL", "MUSE_BASE_URL", "LURUS_API_URL"]),
    ("api", &["NUR_API"]),
    ("cwd", &["NUR_CWD", "META_CWD", "MUSE_CWD"]),
];

pub(crate) type Candidate = (PathBuf, Format);

fn within(dir: &Path, names: &[(&str, Format)]) -> Vec<Candidate> {
    names.iter().map(|(name, format)| (dir.join(name), *format)).collect()
}

pub(crate) fn native_files(data_home: &Path) -> Vec<Candidate> {
    within(data_home, &NATIVE)
}

/// The user's files of Flux-CLI and Lurus.
pub(crate) fn imported_files(env: &Environment) -> Vec<Candidate> {
    let lurus = env.home().map(|home| within(&home.join(".lurus"), &LURUS));
    env.flux_file().map(|path| (path, Format::Flux)).into_iter().chain(lurus.into_iter().flatten()).collect()
}

/// The user's files of Codex and Claude Code, and then their organisation's.
pub(crate) fn claude_and_codex_files(env: &Environment) -> Vec<Candidate> {
    let codex = env.codex_home().map(|folder| codex_files(&folder));
    let state = env.claude_state_file().map(|file| vec![(file, Format::ClaudeState)]);
    let claude = env.claude_home().map(|folder| in_folder(&folder, &CLAUDE));
    [codex, state, claude].into_iter().flatten().flatten().chain(managed_files()).collect()
}

fn managed_files() -> Vec<Candidate> {
    let folder = Path::new(CLAUDE_MANAGED_FOLDER);
    let mut files = in_folder(folder, &[("managed-settings.json", Format::ClaudeSettings)]);
    if !files.is_empty() {
        let parts = nur_fs::files_below(&folder.join("managed-settings.d"), &["json"], None);
        files.extend(parts.into_iter().map(|file| (file, Format::ClaudeSettings)));
    }
    files
}

pub(crate) fn unread_policies(products: &[Product]) -> impl Iterator<Item = Diagnostic> {
    let of_products = UNREAD_POLICIES.iter().filter(|(product, _)| products.contains(product));
    of_products.map(|(_, path)| Path::new(path)).filter(|path| path.exists()).map(|path| {
        Diagnostic::new(
            Origin::file(path, false),
            "holds your organisation's restrictions, which nur does not apply",
        )
    })
}

/// Checking that the folder exists saves a system call for each file in it.
fn in_folder(folder: &Path, names: &[(&str, Format)]) -> Vec<Candidate> {
    if folder.is_dir() { within(folder, names) } else { Vec::new() }
}

fn codex_files(folder: &Path) -> Vec<Candidate> {
    let mut files = in_folder(folder, &CODEX);
    if !files.is_empty() {
        let rules = nur_fs::files_below(&folder.join("rules"), &["rules"], None);
        files.extend(rules.into_iter().map(|file| (file, Format::CodexRules)));
    }
    files
}

/// Each of these must be a name that the sandbox protects.
pub(crate) fn project_files(dir: &Path, data_home: &Path) -> Vec<Candidate> {
    let native =
        |name| if dir.join(name) == data_home { Vec::new() } else { in_folder(&dir.join(name), &NATIVE) };
    [
        codex_files(&dir.join(".codex")),
        in_folder(&dir.join(".claude"), &CLAUDE),
        vec![(dir.join(".flux-cli/config.toml"), Format::Flux)],
        in_folder(&dir.join(".lurus"), &LURUS),
        vec![(dir.join(".mcp.json"), Format::McpJson)],
        native(".meta"),
        native(".nur"),
    ]
    .concat()
}

/// Whether a settings file is another product's. The names are those in this module.
pub(crate) fn is_imported(path: &Path, env: &Environment) -> bool {
    let is_in = |folder: &str| path.parent().is_some_and(|parent| parent.ends_with(folder));
    let is_users =
        || imported_files(env).iter().chain(&claude_and_codex_files(env)).any(|(file, _)| file == path);
    [".claude", ".codex", ".codex/rules", ".flux-cli", ".lurus"].into_iter().any(is_in)
        || path.ends_with(".mcp.json")
        || is_users()
}

pub(crate) fn retired_files(root: &Path) -> impl Iterator<Item = Diagnostic> {
    let found = RETIRED.into_iter().map(|name| root.join(name)).filter(|path| path.exists());
    found.map(|path| Diagnostic::new(Origin::file(&path, true), "is not read; use `.lurus/settings.json`"))
}

/// Reads files into layers.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    /// The other products whose files are read.
    pub(crate) products: &'a [Product],
    /// Files and entries that have proved unusable, each with its mistake.
    pub(crate) skipped: &'a [Diagnostic],
    /// What other products' files said at the last reading. It stands in for one that no longer parses.
    pub(crate) last_good: &'a [Layer],
}

impl Reader<'_> {
    /// Reads those of `candidates` that exist.
    pub(crate) fn read(
        self,
        candidates: Vec<Candidate>,
        base: &Path,
        in_project: bool,
    ) -> Result<Vec<Layer>, Diagnostic> {
        let mut layers = Vec::new();
        for (path, format) in candidates {
            if format.product().is_some_and(|product| !self.products.contains(&product)) {
                continue;
            }
            let layer = Layer::new(format, Origin::file(&path, in_project), base);
            let mut mistakes = self.skipped.iter().filter(|mistake| mistake.origin.path() == Some(&path));
            if format.is_imported() {
                layers.extend(self.read_imported(&path, layer).map(|layer| without(layer, mistakes)));
            } else if mistakes.next().is_none()
                && let Some(text) = files::read(&path)?
            {
                layers.push(layer.read(&text)?);
            }
        }
        Ok(layers)
    }

    fn read_imported(self, path: &Path, empty: Layer) -> Option<Layer> {
        let is_state = empty.format == Format::ClaudeState;
        let limit = if is_state { files::MAX_STATE_BYTES } else { files::MAX_SETTINGS_BYTES };
        let read = files::read_bytes(path, limit).transpose()?.and_then(|bytes| {
            let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
            let text = if text.contains('\r') {
                text.replace("\r\n", "\n").replace('\r', "\n").into()
            } else {
                text
            };
            let mut layer = empty.clone().read(&text)?;
            if is_damaged {
                let message = "is not UTF-8, so some of its characters are lost; save it in that encoding";
                layer.warnings.push(Diagnostic::new(layer.origin.clone(), message));
            }
            Ok(layer)
        });
        Some(read.unwrap_or_else(|mistake| {
            let earlier =
                self.last_good.iter().find(|layer| layer.origin == empty.origin && !layer.entries.is_empty());
            let outcome = match earlier {
                Some(_) => "what it said before stays in force",
                None => "none of its rules, hooks or servers apply",
            };
            let warning = Diagnostic::new(mistake.origin, format!("{}; {outcome}", mistake.message));
            Layer { warnings: vec![warning], ..earlier.cloned().unwrap_or(empty) }
        }))
    }
}

/// Leaves out the entries that `mistakes` are about. The keys of an endpoint go together.
fn without<'a>(mut layer: Layer, mistakes: impl Iterator<Item = &'a Diagnostic>) -> Layer {
    for mistake in mistakes {
        let removed: Vec<_> = layer.entries.extract_if(.., |entry| entry.origin == mistake.origin).collect();
        if removed.iter().any(|entry| entry.key.path == "base_url") {
            layer.entries.retain(|entry| !ENDPOINT_KEYS.contains(&entry.key.path));
        }
        layer.warnings.push(mistake.clone().skipped());
    }
    layer
}

pub(crate) fn variables(env: &Environment, base: &Path) -> Result<Layer, Diagnostic> {
    let row = |(key, names): &(&'static str, &[&'static str])| {
        env.first(names).map(|(name, value)| (*key, value, Origin::Variable(name.into())))
    };
    typed::layer(&VARIABLES.iter().filter_map(row).collect::<Vec<_>>(), base)
}

pub(crate) fn flags(overrides: &Overrides, base: &Path) -> Result<Layer, Diagnostic> {
    let rows = overrides.values.iter().map(|set| (&*set.key, &*set.value, Origin::Flag(set.flag.clone())));
    typed::layer(&rows.collect::<Vec<_>>(), base)
}
