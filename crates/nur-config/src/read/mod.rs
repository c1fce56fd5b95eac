//! From a file's text to a layer of checked entries. Past here, every product's keys are nur's.

mod flux;
mod lurus;
mod native;
pub(crate) mod scalar;
pub(crate) mod tree;
pub(crate) mod typed;
mod walk;

use std::path::{Path, PathBuf};

use serde_json::Value;

use self::tree::Node;
use crate::{Diagnostic, Origin, Product, files::BOM, settings::Key};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Config,
    Permissions,
    Hooks,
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
            Self::Flux => Some(Product::FluxCli),
            Self::LurusSettings | Self::LurusHooks => Some(Product::Lurus),
            _ => None,
        }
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
}

impl Layer {
    pub(crate) fn new(format: Format, origin: Origin, base: &Path) -> Self {
        Self { format, origin, base: base.into(), entries: Vec::new(), warnings: Vec::new() }
    }

    pub(crate) fn read(mut self, text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim_start_matches(BOM);
        let json = matches!(self.format, Format::LurusSettings | Format::LurusHooks | Format::McpJson);
        let language = if json { "JSON" } else { "TOML" };
        let parsed = if json { Node::from_json(text) } else { Node::from_toml(text) };
        let root =
            parsed.map_err(|(line, cause)| self.problem(line, format!("invalid {language}: {cause}")))?;
        let members = self.members("the file", root)?;
        match self.format {
            Format::Config | Format::Typed => native::config(&mut self, members)?,
            Format::Permissions => native::permissions(&mut self, members)?,
            Format::Hooks => native::hooks(&mut self, members)?,
            Format::Flux => flux::config(&mut self, members)?,
            Format::LurusSettings => lurus::settings(&mut self, members)?,
            Format::LurusHooks => lurus::hooks_file(&mut self, members)?,
            Format::McpJson => lurus::mcp_file(&mut self, members)?,
        }
        Ok(self)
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
