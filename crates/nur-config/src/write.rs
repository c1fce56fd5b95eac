//! Changing one setting in a `config.toml`, with every other byte left in place.

use std::{
    fs::File,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use crate::{
    Config, Diagnostic, Error, Origin,
    files::{self, Access, BOM},
    inline,
    read::{Format, Layer, scalar, typed::Address},
    reference,
    schema::{Combine, Shape},
};
use nur_document::{Outline, Pair, dotted};
use serde_json::Value;

/// A `config.toml`, present or not. It needs no loaded settings, so it can repair broken ones.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsFile {
    path: PathBuf,
    project: Option<PathBuf>,
}

impl SettingsFile {
    pub fn user(data_home: &Path) -> Self {
        Self { path: data_home.join("config.toml"), project: None }
    }

    pub fn project(root: &Path) -> Self {
        Self { path: root.join(".nur/config.toml"), project: Some(root.into()) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the defaults as comments, unless the file exists. Nothing depends on it succeeding.
    pub fn create(&self) {
        if let Ok(mut file) = File::options().write(true).create_new(true).mode(0o600).open(&self.path) {
            file.write_all(reference::template().as_bytes()).ok();
        }
    }

    /// Sets a dotted key to a value as a person would type it: plain text, TOML or JSON. One element
    /// given for a list that adds up, such as `permissions.deny`, joins those that are there.
    pub fn set(&self, key: &str, value: &str) -> Result<(), Error> {
        self.edit(&[(key, Some(value))]).map(drop)
    }

    /// Removes a key, and says whether it was there.
    pub fn unset(&self, key: &str) -> Result<bool, Error> {
        self.edit(&[(key, None)])
    }

    /// Turns the file's `api_key` into a comment, and says whether there was one. It belongs to the
    /// file's endpoint, so it must not stay in force once that is changed for another.
    pub fn set_key_aside(&self) -> Result<bool, Error> {
        self.rewrite(|text| {
            let outline = self.outline(text)?;
            let layer = self.read(text)?;
            let origin = layer.entry("api_key").map(|entry| &entry.origin);
            let pair =
                outline.pairs.iter().find(|pair| Some(&layer.origin.at(outline.line_of(pair))) == origin);
            Ok(pair.map_or_else(|| text.into(), |pair| outline.comment_out(pair)))
        })
    }

    /// Makes all of the changes or none, and says whether the text changed. `None` removes a key.
    pub fn edit(&self, changes: &[(&str, Option<&str>)]) -> Result<bool, Error> {
        self.rewrite(|text| {
            changes.iter().try_fold(text.into(), |text: String, (key, value)| self.change(&text, key, *value))
        })
    }

    fn rewrite(&self, change: impl FnOnce(&str) -> Result<String, Diagnostic>) -> Result<bool, Error> {
        self.refuse_link_out()?;
        let mut changed = false;
        let access = if self.project.is_some() { Access::Shared } else { Access::Private };
        files::rewrite(&self.path, access, |old| {
            let body = old.unwrap_or_default().trim_start_matches(BOM);
            let bom = old.and_then(|old| old.strip_suffix(body)).unwrap_or_default();
            let new = change(body)?;
            if let Err(error) = self.read(&new) {
                let was_there = self.read(body).is_err_and(|old| old.message == error.message);
                return Err(if was_there { error } else { refusal(error.message) });
            }
            changed = new != body;
            Ok(if changed { Some(format!("{bom}{new}")) } else { old.map(String::from) })
        })?;
        Ok(changed)
    }

    /// A stranger's `.nur` could be a link to one of the user's own files.
    fn refuse_link_out(&self) -> Result<(), Diagnostic> {
        let real = self.path.ancestors().find_map(|path| path.canonicalize().ok());
        match (&self.project, real) {
            (Some(root), Some(real)) if !real.starts_with(root) => Err(refusal(format!(
                "{} leads out of the project, to {}",
                self.path.display(),
                real.display()
            ))),
            _ => Ok(()),
        }
    }

    fn read(&self, text: &str) -> Result<Layer, Diagnostic> {
        Layer::new(Format::Config, Origin::file(&self.path, false), Path::new("")).read(text)
    }

    fn outline<'a>(&self, text: &'a str) -> Result<Outline<'a>, Diagnostic> {
        Outline::parse(text)
            .ok_or_else(|| self.read(text).err().unwrap_or_else(|| refusal("invalid TOML".into())))
    }

    fn change(&self, text: &str, key: &str, typed: Option<&str>) -> Result<String, Diagnostic> {
        let outline = self.outline(text)?;
        let address = Address::parse(key);
        let path: Vec<String> = match &address {
            Ok(address) => address.segments().map(String::from).collect(),
            Err(_) => key.split('.').map(String::from).collect(),
        };
        // A top-level key may be written below a header, and then only its line tells.
        let entries = self.read(text).map(|layer| layer.entries).unwrap_or_default();
        let is_stray = |pair: &Pair| {
            let here = || Origin::file(&self.path, false).at(outline.line_of(pair));
            pair.path.ends_with(&path)
                && entries.iter().any(|entry| entry.key.path == key && entry.origin == here())
        };
        let without = outline.remove(&path, |pair| pair.path.starts_with(&path) || is_stray(pair));
        let Some(typed) = typed else {
            // An unknown key can be removed, since that is how its warning is silenced.
            return if without == text { address.map(|_| without).map_err(refusal) } else { Ok(without) };
        };

        let address = address.map_err(refusal)?;
        let value = normalised(&address, typed).map_err(|cause| refusal(format!("`{key}` {cause}")))?;
        let existing = outline
            .pairs
            .iter()
            .filter(|pair| pair.path == path || is_stray(pair))
            .max_by_key(|p| p.key_start);
        if address.key.combine == Combine::Append && !value.is_array() {
            let known = entries.iter().any(|entry| entry.key.path == key && entry.value == value);
            return Ok(if known { text.into() } else { append(&outline, &path, &value) });
        }
        match existing {
            Some(pair) => Ok(outline.replace(pair.value.clone(), &inline(&value))),
            None => Ok(insert(&self.outline(&without)?, &path, &value)),
        }
    }
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::new(Origin::Flag("not saved".into()), message)
}

fn normalised(address: &Address, typed: &str) -> Result<Value, String> {
    match (address.shape, address.value(typed)?.into_value()) {
        (Some(Shape::List(_)), Value::String(one)) => Ok(vec![one].into()),
        (Some(shape), value) if !value.is_array() && !value.is_object() => scalar::check(shape, &value),
        (_, value) => Ok(value),
    }
}

fn body(table: &Value) -> Option<String> {
    let line =
        |(name, value): (&String, &Value)| format!("{} = {}", toml_edit::Key::new(name), inline(value));
    Some(table.as_object()?.iter().map(line).collect::<Vec<_>>().join("\n"))
}

fn insert(outline: &Outline<'_>, path: &[String], value: &Value) -> String {
    let section = body(value).map(|body| outline.append_section(&format!("[{}]", dotted(path)), &body));
    section
        .filter(|text| Outline::parse(text).is_some())
        .unwrap_or_else(|| outline.insert(path, &inline(value)))
}

fn append(outline: &Outline<'_>, path: &[String], element: &Value) -> String {
    let shown = inline(element);
    match (outline.find(path), body(element)) {
        (Some(list), _) => outline.push(list, &shown),
        (None, Some(body)) => outline.append_section(&format!("[[{}]]", dotted(path)), &body),
        (None, None) => outline.insert(path, &format!("[{shown}]")),
    }
}

impl Config {
    pub fn user_file(&self) -> SettingsFile {
        SettingsFile::user(&self.data_home)
    }

    /// Edits the project's file. What the user types needs no consent, so a project in which nothing
    /// was waiting stays so.
    pub fn edit_project(&self, changes: &[(&str, Option<&str>)]) -> Result<bool, Error> {
        let no_project = || refusal("the home directory and those above it are never a project".into());
        let file = SettingsFile::project(self.root.as_ref().ok_or_else(no_project)?);
        let stored = crate::Overrides { trust: false, ..self.overrides.clone() };
        let was_settled = self.reload_with(&stored).is_ok_and(|before| before.consent.covers_settings());
        let changed = file.edit(changes)?;
        match self.reload_with(&stored) {
            Ok(after) if was_settled && !after.consent.covers_settings() => {
                after.replace_terms(&after.consent, |term| !term.agent, &after.consent.terms)?
            }
            _ => {}
        }
        Ok(changed)
    }
}
