//! Checking a tree against the schema, with errors that name the line and the key.

use nur_document::{Data, Members, Node};
use serde_json::{Map, Value};

use super::{Entry, Format, Layer, scalar};
use crate::{
    Diagnostic,
    schema::{Combine, Field, Record, Shape, did_you_mean, nearest},
    settings::{self, Key},
};

pub(super) type Checked<T = ()> = Result<T, Diagnostic>;

/// Names that hold rules or hooks. A near miss of one is an error, as a typo inside one is.
const GUARDS: &[&str] = &["permissions", "hooks", "globalHooks", "projectHooks", "deny", "ask", "pre_tool"];

/// For a key that nur does not know, in a file whose product keeps gaining keys.
pub(super) fn sounds_like_a_restriction(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = ["deny", "denied", "disallow", "block", "forbid", "restrict", "exclude", "ignorepatterns"];
    // As in `allowManagedHooksOnly`.
    let is_exclusive = name.starts_with("allow") && name.ends_with("only");
    name == "ask" || is_exclusive || words.iter().any(|word| name.contains(word))
}

impl Layer {
    pub(super) fn problem(&self, line: usize, message: String) -> Diagnostic {
        Diagnostic::new(self.origin.at(line), message)
    }

    pub(super) fn warn(&mut self, line: usize, message: String) {
        self.warnings.push(self.problem(line, message));
    }

    /// Notes something of another product's that nur does not take, for `nur config check`.
    pub(super) fn ignore(&mut self, line: usize, message: String) {
        self.unsupported.push(self.problem(line, message));
    }

    /// The same, for a key. One that restricts the agent gets a warning, so that it is not lost in silence.
    pub(super) fn ignore_key(&mut self, label: &str, node: &Node, restricts: bool) {
        if restricts && !node.is_empty() {
            self.warn(node.line, format!("`{label}` is a restriction that nur does not apply"));
        } else {
            self.ignore(node.line, format!("`{label}` is not supported"));
        }
    }

    /// In another product's file, a mistake costs only the item that it is in.
    pub(super) fn tolerate(&mut self, outcome: Checked) -> Checked {
        match outcome {
            Err(mistake) if self.format.is_imported() => {
                self.warnings.push(mistake.skipped());
                Ok(())
            }
            other => other,
        }
    }

    pub(super) fn each(
        &mut self,
        members: Members,
        mut read: impl FnMut(&mut Self, &str, Node) -> Checked,
    ) -> Checked {
        for (name, node) in members {
            let outcome = read(self, &name, node);
            self.tolerate(outcome)?;
        }
        Ok(())
    }

    /// Reads each member of the table `node`, which the file calls `label`.
    pub(super) fn each_in(
        &mut self,
        label: &str,
        node: Node,
        read: impl FnMut(&mut Self, &str, Node) -> Checked,
    ) -> Checked {
        let members = self.members(&format!("`{label}`"), node)?;
        self.each(members, read)
    }

    /// A table's members. JSON's `null` counts as unset.
    pub(super) fn members(&self, label: &str, node: Node) -> Checked<Members> {
        match node.data {
            Data::Table(members) => Ok(members.into_iter().filter(|(_, node)| !node.is_null()).collect()),
            _ => Err(self.problem(node.line, format!("{label} must be a table of keys and values"))),
        }
    }

    /// Reports a key that `table` does not have.
    pub(super) fn unknown<'a>(
        &mut self,
        (table, name, line): (&str, &str, usize),
        known: impl IntoIterator<Item = &'a str>,
        guard: bool,
    ) -> Checked {
        let dot = if table.is_empty() { "" } else { "." };
        if self.format.is_taken_in_part() || self.format == Format::McpJson {
            let label = format!("{table}{dot}{name}");
            self.ignore_key(&label, &Node::scalar(line, true), sounds_like_a_restriction(name));
            return Ok(());
        }
        let known: Vec<_> = known.into_iter().collect();
        let near = nearest(name, known.iter().copied());
        let hint = match near {
            None if guard => format!("; the keys here are `{}`", known.join("`, `")),
            near => did_you_mean(near),
        };
        let message = format!("unknown key `{table}{dot}{name}`{hint}");
        let like_a_guard = |guard: &&str| strsim::damerau_levenshtein(&name.to_lowercase(), guard) <= 1;
        if self.format.is_imported() {
            self.warn(line, message);
            return Ok(());
        }
        if guard || self.format == Format::Typed || near.is_some_and(|near| GUARDS.contains(&near)) {
            return Err(self.problem(line, message));
        }
        if GUARDS.iter().any(like_a_guard) {
            let advice = "rules go under `permissions`, and hooks under `hooks`";
            return Err(self.problem(line, format!("unknown key `{table}{dot}{name}`; {advice}")));
        }
        self.warn(line, message);
        Ok(())
    }

    /// Reads a key at the top of a native file.
    pub(super) fn top(&mut self, name: &str, node: Node) -> Checked {
        if let Some(keys) = settings::table_keys(name) {
            let members = self.members(&format!("`{name}`"), node)?;
            return self.table(name, keys, members);
        }
        match settings::key(name) {
            Some(key) => self.key(key, name, node),
            None => self.unknown(
                ("", name, node.line),
                settings::keys().map(|k| k.path).chain(settings::top_level()),
                false,
            ),
        }
    }

    /// Whether a key that its table lacks is a top-level one that was written below a header.
    pub(super) fn is_stray(&self, name: &str) -> bool {
        let flux_only = self.format == Format::Flux && name == "approval";
        matches!(self.format, Format::Config | Format::Flux)
            && (flux_only || settings::top_level().any(|top| top == name))
    }

    pub(super) fn hoist(&mut self, name: &str, node: Node) -> Checked {
        if self.format == Format::Flux { super::flux::top(self, name, node) } else { self.top(name, node) }
    }

    pub(super) fn table(&mut self, table: &str, keys: &'static [Key], members: Members) -> Checked {
        let short = |key: &Key| &key.path[table.len() + 1..];
        self.each(members, |layer, name, node| match keys.iter().find(|key| short(key) == name) {
            Some(key) => layer.key(key, key.path, node),
            None if layer.is_stray(name) => layer.hoist(name, node),
            None => layer.unknown((table, name, node.line), keys.iter().map(short), table == "permissions"),
        })
    }

    /// Reads the value of the key at `path`, which the file calls `label`.
    pub(super) fn set(&mut self, path: &str, label: &str, node: Node) -> Checked {
        self.key(settings::key(path).expect("readers name keys of the schema"), label, node)
    }

    fn key(&mut self, key: &'static Key, label: &str, node: Node) -> Checked {
        match key.combine {
            // People leave `model = ""` behind to mean that it is unset.
            Combine::Replace
                if key.shape.is_text()
                    && node.as_str() == Some("")
                    && !matches!(key.shape, Shape::Choice(_)) =>
            {
                Ok(())
            }
            Combine::Replace => self.push(key, String::new(), label, node),
            Combine::Append => {
                node.into_list().into_iter().try_for_each(|e| self.push(key, String::new(), label, e))
            }
            Combine::ByName => {
                self.named(key.shape, label, node)?.into_iter().try_for_each(|(name, node)| {
                    let label = format!("{label}.{name}");
                    self.push(
                        key,
                        if key.path == "providers" { name.to_lowercase() } else { name },
                        &label,
                        node,
                    )
                })
            }
        }
    }

    fn push(&mut self, key: &'static Key, name: String, label: &str, node: Node) -> Checked {
        let origin = self.origin.at(node.line);
        match self.check(key.shape, label, node) {
            Ok(value) => self.entries.push(Entry { key, name, value, origin }),
            Err(mistake) => {
                self.rejected_keys.push(key.path);
                self.tolerate(Err(mistake))?;
            }
        }
        Ok(())
    }

    /// The members of a table whose names the user chooses. A member with the name of a top-level key
    /// counts as that key only if its value has the wrong shape for this table.
    fn named(&mut self, element: Shape, label: &str, node: Node) -> Checked<Members> {
        let mut kept = Vec::new();
        for (name, node) in self.members(&format!("`{label}`"), node)? {
            let fits = if element.is_text() { node.as_str().is_some() } else { node.is_table() };
            if !fits && self.is_stray(&name) { self.hoist(&name, node)? } else { kept.push((name, node)) }
        }
        Ok(kept)
    }

    pub(super) fn check(&mut self, shape: Shape, label: &str, node: Node) -> Checked<Value> {
        let line = node.line;
        match (shape, &node.data) {
            (Shape::List(element), _) => {
                node.into_list().into_iter().map(|e| self.check(*element, label, e)).collect()
            }
            (Shape::Map(element), _) => (self.named(*element, label, node)?.into_iter())
                .map(|(name, node)| {
                    self.check(*element, &format!("{label}.{name}"), node).map(|value| (name, value))
                })
                .collect::<Checked<Map<_, _>>>()
                .map(Value::Object),
            (Shape::Record(record), _) => self.record(record, label, node),
            (Shape::Table, _) if node.is_table() => Ok(node.into_value()),
            (_, Data::Scalar(value)) => {
                scalar::check(shape, value).map_err(|cause| self.problem(line, format!("`{label}` {cause}")))
            }
            _ => Err(self.problem(line, format!("`{label}` must be {}", shape.allowed()))),
        }
    }

    fn record(&mut self, record: &Record, label: &str, node: Node) -> Checked<Value> {
        let line = node.line;
        let mut fields = Map::new();
        // Flux-CLI's example has its top-level `cwd` below the table of a remote server, which has no directory.
        let has_stray_cwd = self.format == Format::Flux && node.get("url").is_some();
        for (name, node) in self.members(&format!("`{label}`"), node)? {
            if let Some(field) = record.field(&name).filter(|_| !(has_stray_cwd && name == "cwd")) {
                fields.insert(field.name.into(), self.check(field.shape, &format!("{label}.{name}"), node)?);
            } else if self.is_stray(&name) {
                self.hoist(&name, node)?;
            } else {
                self.unknown(
                    (label, &name, node.line),
                    record.fields.iter().flat_map(Field::spellings),
                    record.guard,
                )?;
            }
        }
        // Flux-CLI's example shows this placeholder beside a command, and people copy it whole.
        if fields.contains_key("command")
            && fields.get("script").is_some_and(|path| path == "path/to/script.sh")
        {
            fields.shift_remove("script");
        }
        (record.verify)(&mut fields).map_err(|cause| self.problem(line, format!("`{label}` {cause}")))?;
        Ok(fields.into())
    }
}
