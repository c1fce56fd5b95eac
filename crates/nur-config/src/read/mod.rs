//! From a file's text to a layer of checked entries. Past here, every product's keys are nur's.

mod claude;
mod codex;
mod event_map;
mod flux;
mod lurus;
mod mcp_json;
mod native;
pub(crate) mod scalar;

pub(crate) mod typed;
mod walk;

use std::path::{Path, PathBuf};

use nur_document::{Members, Node, SyntaxError};
use serde_json::Value;

use self::walk::Checked;
use crate::{Diagnostic, Origin, Product, files::BOM, settings::Key};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Config,
    Permissions,
    Hooks,
    ClaudeSettings,
    /// `~/.claude.json`, which holds the user's MCP servers among much else.
    ClaudeState,
    CodexConfig,
    CodexHooks,
    CodexRules,
    Flux,
    LurusSettings,
    LurusHooks,
    McpJson,
    /// Variables and flags.
    Typed,
}

impl Format {
    pub(crate) fn product(self) -> Option<Product> {
        match self {
            Self::ClaudeSettings | Self::ClaudeState => Some(Product::Claude),
            Self::CodexConfig | Self::CodexHooks | Self::CodexRules => Some(Product::Codex),
            Self::Flux => Some(Product::FluxCli),
            Self::LurusSettings | Self::LurusHooks => Some(Product::Lurus),
            _ => None,
        }
    }

    /// Whether it was written for another program, so that a mistake in it must not stop nur.
    pub(crate) fn is_imported(self) -> bool {
        self.product().is_some() || self == Self::McpJson
    }

    /// Whether nur takes only a part of what such a file can say, and even the user's needs consent.
    pub(crate) fn is_taken_in_part(self) -> bool {
        matches!(self.product(), Some(Product::Claude | Product::Codex))
    }
}

/// One value of a key: a whole setting, one element of a list that adds up, or one named member.
#[derive(Clone, PartialEq)]
pub(crate) struct Entry {
    pub(crate) key: &'static Key,
    pub(crate) name: String,
    /// With its `${VAR}` placeholders and relative paths as written.
    pub(crate) value: Value,
    pub(crate) origin: Origin,
}

impl Entry {
    pub(crate) fn label(&self) -> String {
        if self.name.is_empty() { self.key.path.into() } else { format!("{}.{}", self.key.path, self.name) }
    }
}

/// What one file, or the variables, or the flags, say.
#[derive(Clone, PartialEq)]
pub(crate) struct Layer {
    pub(crate) format: Format,
    pub(crate) origin: Origin,
    /// Where its relative paths start.
    pub(crate) base: PathBuf,
    pub(crate) entries: Vec<Entry>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// What it says that nur has no use for, and that restricts nothing.
    pub(crate) unsupported: Vec<Diagnostic>,
    /// The servers of Claude Code's files and of `.mcp.json` that it turns off.
    pub(crate) disabled_servers: Vec<String>,
    /// The keys for which it had a value that could not be used.
    pub(crate) rejected_keys: Vec<&'static str>,
    /// Its servers that are for this project alone.
    pub(crate) local_servers: Vec<String>,
}

impl Layer {
    pub(crate) fn new(format: Format, origin: Origin, base: &Path) -> Self {
        Self {
            format,
            origin,
            base: base.into(),
            entries: Vec::new(),
            warnings: Vec::new(),
            unsupported: Vec::new(),
            disabled_servers: Vec::new(),
            rejected_keys: Vec::new(),
            local_servers: Vec::new(),
        }
    }

    pub(crate) fn read(mut self, text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim_start_matches(BOM);
        let reader: fn(&mut Self, &str, Node) -> Checked = match self.format {
            Format::Config | Format::Typed => Self::top,
            Format::Permissions => native::permissions,
            Format::ClaudeSettings => claude::settings,
            Format::ClaudeState => claude::state,
            Format::CodexConfig => codex::config,
            Format::Flux => flux::top,
            Format::LurusSettings => lurus::settings,
            Format::LurusHooks | Format::CodexHooks => event_map::file,
            Format::McpJson => mcp_json::file,
            Format::Hooks => {
                let members = self.parse(text)?;
                return native::hooks(&mut self, members).map(|()| self);
            }
            Format::CodexRules => return codex::rules(&mut self, text).map(|()| self),
        };
        let members = self.parse(text)?;
        self.each(members, reader)?;
        if self.format == Format::Flux {
            flux::finish(&mut self);
        }
        Ok(self)
    }

    fn parse(&self, text: &str) -> Checked<Members> {
        let is_toml = self.origin.path().is_none_or(|path| path.extension().is_none_or(|end| end != "json"));
        let parsed = match self.format {
            Format::ClaudeState => {
                Node::from_json_where(text, &|depth, name| claude::is_read(self, depth, name))
            }
            _ if is_toml => Node::from_toml(text),
            _ => Node::from_json(text),
        };
        let language = if is_toml { "TOML" } else { "JSON" };
        let root = parsed.map_err(|SyntaxError { line, cause }| {
            self.problem(line, format!("invalid {language}: {cause}"))
        })?;
        self.members("the file", root)
    }

    /// Whether what it loosens or runs waits for the user's consent.
    pub(crate) fn needs_consent(&self) -> bool {
        self.origin.in_project() || self.format.is_taken_in_part()
    }

    /// The entry that this layer has last for a key.
    pub(crate) fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.key.path == path)
    }

    pub(crate) fn text(&self, path: &str) -> Option<&str> {
        self.entry(path)?.value.as_str()
    }
}

/// The entry that decides a key, with its layer.
pub(crate) fn last<'a>(
    layers: impl IntoIterator<Item = &'a Layer>,
    key: &str,
) -> Option<(&'a Layer, &'a Entry)> {
    layers.into_iter().filter_map(|layer| Some((layer, layer.entry(key)?))).last()
}
