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

pub(crate) fn loose_json_errors(text: &str) -> Vec<SyntaxError> {
    let mut strict = text.as_bytes().to_vec();
    // What it cannot strip is left for the parser to name.
    let _ = json_strip_comments::strip_slice(&mut strict);
    // It blanks the line ends inside a comment too, which would shift every later line's number.
    for at in memchr::memchr_iter(b'\n', text.as_bytes()) {
        strict[at] = b'\n';
    }
    json_errors(&String::from_utf8_lossy(&strict))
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
