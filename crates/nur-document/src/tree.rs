//! TOML and JSON as one kind of tree, in which each value knows its line.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};
use toml::de::{DeTable, DeValue};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Scalar(Value),
    List(Vec<Node>),
    /// A name that JSON repeats is kept twice, so that neither list of rules is lost.
    Table(Members),
}

pub type Members = Vec<(String, Node)>;

type Keep<'a> = &'a dyn Fn(usize, &str) -> bool;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct SyntaxError {
    pub line: usize,
    pub cause: String,
}

impl Node {
    pub fn scalar(line: usize, value: impl Into<Value>) -> Self {
        Self { line, data: Data::Scalar(value.into()) }
    }

    pub fn table(line: usize, members: Members) -> Self {
        Self { line, data: Data::Table(members) }
    }

    pub fn list(line: usize, texts: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { line, data: Data::List(texts.into_iter().map(|text| Self::scalar(line, text)).collect()) }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.data, Data::Table(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Scalar(Value::Null))
    }

    /// The elements of a list. Anything else is a list of one.
    pub fn into_list(self) -> Vec<Self> {
        match self.data {
            Data::List(elements) => elements,
            _ => vec![self],
        }
    }

    pub fn into_value(self) -> Value {
        match self.data {
            Data::Scalar(value) => value,
            Data::List(elements) => elements.into_iter().map(Self::into_value).collect(),
            Data::Table(members) => members
                .into_iter()
                .filter(|(_, node)| !node.is_null())
                .map(|(name, node)| (name, node.into_value()))
                .collect(),
        }
    }

    pub fn from_toml(text: &str) -> Result<Self, SyntaxError> {
        let lines = Lines::new(text);
        let table = DeTable::parse(text).map_err(|error| {
            explained(text, error.span().map_or(0, |span| lines.at(span.start)), error.message())
        })?;
        Ok(lines.toml(DeValue::Table(table.into_inner()), 0))
    }

    /// Comments and trailing commas are allowed.
    pub fn from_json(text: &str) -> Result<Self, SyntaxError> {
        Self::from_json_where(text, &|_, _| true)
    }

    /// Only the members that `keep` picks by their depth and name, which spares reading the rest.
    pub fn from_json_where(text: &str, keep: Keep<'_>) -> Result<Self, SyntaxError> {
        // Comments become spaces, so each value stays at its offset. The parser names any mistake.
        let mut plain = text.to_owned();
        json_strip_comments::strip(&mut plain).ok();
        if plain.trim().is_empty() {
            return Ok(Self::table(1, Vec::new()));
        }
        let lines = Lines { text: &plain, ..Lines::new(text) };
        let raw = serde_json::from_str(&plain).map_err(|error| {
            let earlier = plain.split_inclusive('\n').take(error.line().saturating_sub(1));
            let offset = earlier.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            explained(text, lines.at(offset), &without_position(&error))
        })?;
        lines.json(raw, 0, keep)
    }

    /// The member of a table with this name.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Data::Table(members) = &self.data else { return None };
        members.iter().rfind(|(other, _)| other == name).map(|(_, node)| node)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match &self.data {
            Data::Scalar(value) => value.as_bool(),
            _ => None,
        }
    }

    /// Whether it says nothing: `false`, or an empty text, list or table.
    pub fn is_empty(&self) -> bool {
        match &self.data {
            Data::Scalar(value) => value.is_null() || *value == false || *value == "",
            Data::List(elements) => elements.is_empty(),
            Data::Table(members) => members.is_empty(),
        }
    }

    /// The texts in a list, or the one text.
    pub fn texts(&self) -> Vec<&str> {
        match &self.data {
            Data::List(elements) => elements.iter().filter_map(Self::as_str).collect(),
            _ => self.as_str().into_iter().collect(),
        }
    }

    /// The same tree, with each text changed.
    pub fn map_texts(self, change: &dyn Fn(&str) -> String) -> Self {
        let data = match self.data {
            Data::Scalar(Value::String(text)) => Data::Scalar(change(&text).into()),
            Data::List(elements) => Data::List(elements.into_iter().map(|e| e.map_texts(change)).collect()),
            Data::Table(members) => {
                Data::Table(members.into_iter().map(|(name, node)| (name, node.map_texts(change))).collect())
            }
            other => other,
        };
        Self { line: self.line, data }
    }
}

/// Names a character that a word processor or web page left on the line, since it looks right.
fn explained(text: &str, number: usize, cause: &str) -> SyntaxError {
    let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    let hint = line.chars().find_map(|c| match c {
        '\u{a0}' => Some("; the line has a no-break space, where a plain one is needed"),
        '“' | '”' | '‘' | '’' => Some("; the line has curly quotes, where straight ones are needed"),
        _ => None,
    });
    SyntaxError { line: number, cause: format!("{cause}{}", hint.unwrap_or_default()) }
}

fn without_position(error: &serde_json::Error) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().into()
}

struct Lines<'a> {
    text: &'a str,
    ends: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, ends: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    fn at(&self, offset: usize) -> usize {
        self.ends.partition_point(|end| *end < offset) + 1
    }

    fn toml(&self, value: DeValue<'_>, offset: usize) -> Node {
        let data = match value {
            DeValue::String(text) => Data::Scalar(text.into()),
            DeValue::Boolean(flag) => Data::Scalar(flag.into()),
            DeValue::Datetime(time) => Data::Scalar(time.to_string().into()),
            // What JSON cannot hold stays text, and is refused as any other wrong value is.
            DeValue::Integer(number) => Data::Scalar(
                i64::from_str_radix(number.as_str(), number.radix())
                    .map_or(number.as_str().into(), Value::from),
            ),
            DeValue::Float(number) => {
                let finite = number.as_str().parse().ok().filter(|number: &f64| number.is_finite());
                Data::Scalar(finite.map_or(number.as_str().into(), Value::from))
            }
            DeValue::Array(elements) => Data::List(
                elements
                    .into_iter()
                    .map(|e| (e.span().start, e))
                    .map(|(at, e)| self.toml(e.into_inner(), at))
                    .collect(),
            ),
            DeValue::Table(table) => Data::Table(
                table
                    .into_iter()
                    .map(|(name, value)| {
                        (name.get_ref().to_string(), self.toml(value.into_inner(), name.span().start))
                    })
                    .collect(),
            ),
        };
        Node { line: self.at(offset), data }
    }

    /// A raw value borrows from the text, so its address gives its place.
    fn json(&self, raw: &RawValue, depth: usize, keep: Keep<'_>) -> Result<Node, SyntaxError> {
        let text = raw.get();
        let line = self.at(text.as_ptr().addr() - self.text.as_ptr().addr());
        if depth > MAX_DEPTH {
            return Err(SyntaxError { line, cause: format!("nested more than {MAX_DEPTH} levels deep") });
        }
        let failed = |error| SyntaxError { line, cause: without_position(&error) };
        let data = if text.starts_with('{') {
            let RawMembers(members) = serde_json::from_str(text).map_err(failed)?;
            let kept = members.into_iter().filter(|(name, _)| keep(depth, name));
            let members = kept.map(|(name, raw)| Ok((name, self.json(raw, depth + 1, keep)?)));
            Data::Table(members.collect::<Result<_, SyntaxError>>()?)
        } else if text.starts_with('[') {
            let elements: Vec<&RawValue> = serde_json::from_str(text).map_err(failed)?;
            Data::List(
                elements.into_iter().map(|raw| self.json(raw, depth + 1, keep)).collect::<Result<_, _>>()?,
            )
        } else {
            Data::Scalar(serde_json::from_str(text).map_err(failed)?)
        };
        Ok(Node { line, data })
    }
}

struct RawMembers<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for RawMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for RawMembers<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
