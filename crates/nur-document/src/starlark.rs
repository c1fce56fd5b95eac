//! The part of Starlark that files of rules are written in: calls whose arguments are texts and
//! lists, and names for such values. Nothing is run, and any other statement is named and skipped.

use std::collections::HashMap;

use crate::{Data, Members, Node, SyntaxError};

const MAX_DEPTH: usize = 4;
/// How many texts the names in one file may stand for, since each name can double the one before.
const MAX_COPIED: usize = 100_000;

pub struct FunctionCall {
    pub line: usize,
    pub function: String,
    /// Those given by position have an empty name.
    arguments: Members,
}

impl FunctionCall {
    pub fn argument(&self, name: &str, position: usize) -> Option<&Node> {
        let by_position = || self.arguments.get(position).filter(|(name, _)| name.is_empty());
        self.arguments.iter().find(|(other, _)| other == name).or_else(by_position).map(|(_, node)| node)
    }
}

/// Each call, or why its statement cannot be read.
pub fn starlark_calls(text: &str) -> Vec<Result<FunctionCall, SyntaxError>> {
    let mut parser = Parser { rest: text, line: 1, names: HashMap::new(), copied: 0 };
    let mut calls = Vec::new();
    while parser.peek().is_some() {
        let start = parser.rest;
        let line = parser.line;
        match parser.statement() {
            Some(call) => calls.extend(call.map(Ok)),
            None => {
                let cause = "only calls with texts and lists are read, and this is not one".into();
                calls.push(Err(SyntaxError { line, cause }));
                // A mistake may have been found only at the start of the next statement.
                let read = &start[..start.len() - parser.rest.len()];
                let resume = read.rfind('\n').unwrap_or(read.len());
                parser.line = line + read[..resume].matches('\n').count();
                parser.rest = &start[resume..];
                parser.skip_statement();
            }
        }
    }
    calls
}

struct Parser<'a> {
    rest: &'a str,
    line: usize,
    names: HashMap<&'a str, Node>,
    copied: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    /// The next character that is no space or comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            if !self.rest.starts_with('#') {
                return self.rest.chars().next();
            }
            self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    fn take(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && !self.advance(1).is_empty()
    }

    /// Goes to the next line that starts with a name.
    fn skip_statement(&mut self) {
        let starts_name = |at: &usize| self.rest[*at..].starts_with(|c: char| c.is_alphabetic() || c == '_');
        let next = self.rest.match_indices('\n').map(|(at, _)| at + 1).find(starts_name);
        self.advance(next.unwrap_or(self.rest.len()));
    }

    fn name(&mut self) -> Option<&'a str> {
        self.peek()?;
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        Some(self.advance(end)).filter(|name| !name.is_empty())
    }

    /// `None`, here and below, for what cannot be read. An assignment gives no call.
    fn statement(&mut self) -> Option<Option<FunctionCall>> {
        let line = self.line;
        if self.text().is_some() {
            return Some(None);
        }
        let name = self.name()?;
        if self.take('=') {
            let value = self.sum(0)?;
            self.names.insert(name, value);
            return Some(None);
        }
        self.take('(').then_some(())?;
        let arguments = self.items(')', Self::argument)?;
        self.take(';');
        Some(Some(FunctionCall { line, function: name.into(), arguments }))
    }

    fn items<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            (self.take(',') || self.peek() == Some(close)).then_some(())?;
        }
        Some(items)
    }

    fn argument(&mut self) -> Option<(String, Node)> {
        let start = self.rest;
        let line = self.line;
        let name = self.name().filter(|_| self.take('='));
        if name.is_none() {
            self.rest = start;
            self.line = line;
        }
        Some((name.unwrap_or_default().into(), self.sum(0)?))
    }

    fn sum(&mut self, depth: usize) -> Option<Node> {
        let mut total = self.value(depth)?;
        while self.take('+') {
            match (&mut total.data, self.value(depth)?.data) {
                (Data::List(elements), Data::List(more)) => elements.extend(more),
                (Data::Scalar(serde_json::Value::String(text)), Data::Scalar(more)) => {
                    *text += more.as_str()?
                }
                _ => return None,
            }
        }
        Some(total)
    }

    fn value(&mut self, depth: usize) -> Option<Node> {
        self.peek().filter(|_| depth <= MAX_DEPTH)?;
        let line = self.line;
        if self.take('[') {
            return Some(Node { line, data: Data::List(self.items(']', |parser| parser.sum(depth + 1))?) });
        }
        if self.take('(') {
            return self.sum(depth + 1).filter(|_| self.take(')'));
        }
        if let Some(text) = self.text() {
            return Some(Node::scalar(line, text));
        }
        let name = self.name()?;
        let node = self.names.get(name)?;
        self.copied += size(node, depth)?;
        (self.copied <= MAX_COPIED).then(|| node.clone())
    }

    fn text(&mut self) -> Option<String> {
        let is_raw = self.rest.starts_with('r');
        let start = &self.rest[usize::from(is_raw)..];
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| start.starts_with(quote))?;
        let mut rest = &start[quote.len()..];
        let mut text = String::new();
        while !rest.starts_with(quote) {
            let mut chars = rest.chars();
            match chars.next().filter(|c| *c != '\n' || quote.len() > 1)? {
                '\\' if !is_raw => text.push(match chars.next()? {
                    'n' => '\n',
                    't' => '\t',
                    other => other,
                }),
                other => text.push(other),
            }
            rest = chars.as_str();
        }
        self.advance(self.rest.len() - rest.len() + quote.len());
        Some(text)
    }
}

/// What a copy of `node` costs, in words. `None` if it would be nested too deeply at `depth`.
fn size(node: &Node, depth: usize) -> Option<usize> {
    match &node.data {
        Data::List(_) if depth >= MAX_DEPTH => None,
        Data::List(elements) => elements.iter().map(|element| Some(1 + size(element, depth + 1)?)).sum(),
        _ => Some(1 + node.as_str().map_or(0, str::len) / 16),
    }
}
