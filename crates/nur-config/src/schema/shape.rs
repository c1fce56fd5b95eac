//! What a file may say for a key.

use serde_json::{Map, Value};

/// Choices, each with its own name first and then its other spellings.
pub(crate) type Names = &'static [&'static [&'static str]];

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Bool,
    Integer(u64, u64),
    Number(f64, f64),
    Choice(Names),
    /// `true`, `false` or a command.
    Switch,
    /// Text that is not empty.
    Text,
    /// The same, in lower case.
    Id,
    /// Any text.
    Prose,
    /// Any text, with `${VAR}` filled in.
    Template,
    /// An `http` or `https` address, with `${VAR}` filled in.
    Url,
    /// A path, with `${VAR}` filled in. A relative one starts in the project.
    Path,
    /// As `Path`, but in the user's files a relative one starts beside the file. So a user's hook
    /// never runs a script of the same name from a stranger's repository.
    Script,
    Rule,
    List(&'static Shape),
    Map(&'static Shape),
    Record(&'static Record),
    /// A table of anything, taken as it is.
    Table,
}

pub(crate) struct Record {
    pub(crate) fields: &'static [Field],
    /// Whether an unknown field is an error, because a guard must not vanish over a typo.
    pub(crate) guard: bool,
    /// Checks what concerns more than one field.
    pub(crate) verify: fn(&mut Map<String, Value>) -> Result<(), String>,
}

pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) shape: Shape,
    pub(crate) doc: &'static str,
}

impl Record {
    pub(crate) const fn new(fields: &'static [Field]) -> Self {
        Self { fields, guard: false, verify: |_| Ok(()) }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.spellings().any(|spelling| spelling == name))
    }
}

impl Field {
    pub(crate) const fn new(name: &'static str, shape: Shape, doc: &'static str) -> Self {
        Self { name, aliases: &[], shape, doc }
    }

    pub(crate) const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

impl Shape {
    /// What is allowed, to follow "must be".
    pub(crate) fn allowed(self) -> String {
        match self {
            Self::Bool => "true or false".into(),
            Self::Integer(min, max) if max >= u32::MAX.into() => format!("a whole number, {min} or more"),
            Self::Integer(min, max) => format!("a whole number from {min} to {max}"),
            Self::Number(min, f64::MAX) => format!("a number, {min} or more"),
            Self::Number(min, max) => format!("a number from {min:?} to {max:?}"),
            Self::Choice(names) => {
                let names: Vec<_> = names.iter().copied().flatten().map(|name| format!("`{name}`")).collect();
                format!("one of {}", names.join(", "))
            }
            Self::Switch => "true, false or a command".into(),
            Self::Text | Self::Id | Self::Prose | Self::Template => "text".into(),
            Self::Url => "a URL that starts with http:// or https://".into(),
            Self::Path | Self::Script => "a path".into(),
            Self::Rule => "a rule, as `tool` or `tool:glob`".into(),
            Self::List(element) => format!("a list, each {}", element.allowed()),
            Self::Map(element) => format!("a table, each value {}", element.allowed()),
            Self::Record(_) | Self::Table => "a table".into(),
        }
    }

    /// The shape of what this one holds under `name`.
    pub(crate) fn child(self, name: &str) -> Option<Self> {
        match self {
            Self::List(element) | Self::Map(element) => Some(*element),
            Self::Record(record) => record.field(name).map(|field| field.shape),
            _ => None,
        }
    }

    pub(crate) fn is_text(self) -> bool {
        use Shape::{Choice, Id, Path, Prose, Rule, Script, Template, Text, Url};
        matches!(self, Choice(_) | Text | Id | Prose | Template | Url | Path | Script | Rule)
    }
}
