//! JSON, TOML and YAML.

use serde::de::IgnoredAny;
use yaml_rust2::{Event, parser::Parser};

use crate::error::SyntaxError;

pub(crate) fn json_errors(text: &str) -> Vec<SyntaxError> {
    let error = serde_json::from_str::<IgnoredAny>(text).err().filter(|_| !text.trim().is_empty());
    let describe = |error: serde_json::Error| {
        let message = error.to_string();
        let line = error.line().min(text.lines().count());
        SyntaxError::new(line, message.split(" at line ").next().unwrap_or_default())
    };
    error.map(describe).into_iter().collect()
}

/// Drops comments and trailing commas, and keeps every line where it is.
pub(crate) fn strict_json(text: &str) -> String {
    let mut strict = String::with_capacity(text.len());
    let mut last_comma = None;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let comment = match rest.get(..2) {
            Some("//") => Some(rest.find('\n').unwrap_or(rest.len())),
            Some("/*") => rest[2..].find("*/").map(|end| end + 4).or(Some(rest.len())),
            _ => None,
        };
        let length =
            comment.unwrap_or_else(|| if first == '"' { string_length(rest) } else { first.len_utf8() });
        let token;
        (token, rest) = rest.split_at(length);
        if comment.is_some() || first.is_whitespace() {
            strict.extend(token.matches('\n'));
            strict.push(' ');
            continue;
        }
        if let (Some(comma), ']' | '}') = (last_comma, first) {
            strict.replace_range(comma..=comma, " ");
        }
        last_comma = (first == ',').then_some(strict.len());
        strict += token;
    }
    strict
}

fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => return at + 1,
            _ => {}
        }
    }
    text.len()
}

pub(crate) fn toml_errors(text: &str) -> Vec<SyntaxError> {
    let describe = |error: toml::de::Error| {
        SyntaxError::at_byte(text, error.span().map_or(0, |span| span.start), error.message())
    };
    toml::de::DeTable::parse(text).err().map(describe).into_iter().collect()
}

pub(crate) fn yaml_errors(text: &str) -> Option<Vec<SyntaxError>> {
    // Helm's and Jinja's templates are YAML only once they are filled in. `${{` is a plain string.
    let is_template = text.contains("{%")
        || text.contains("<%")
        || text.match_indices("{{").any(|(at, _)| !text[..at].ends_with(['$', '"', '\'']));
    if is_template {
        return None;
    }
    // Events alone, so that aliases are not expanded.
    let mut parser = Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return Some(Vec::new()),
            Ok(_) => {}
            Err(error) => {
                let line = error.marker().line().min(text.lines().count());
                return Some(vec![SyntaxError::new(line, error.info())]);
            }
        }
    }
}
