//! JavaScript and TypeScript.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use crate::error::SyntaxError;

/// A name does not say whether a file is a module or a script, so it may be either.
pub(crate) fn javascript_errors(text: &str) -> Option<Vec<SyntaxError>> {
    let as_module = errors(text, SourceType::mjs().with_jsx(true))?;
    if as_module.is_empty() || errors(text, SourceType::cjs().with_jsx(true))?.is_empty() {
        return Some(Vec::new());
    }
    Some(as_module)
}

pub(crate) fn typescript_errors(path: &Path, text: &str) -> Option<Vec<SyntaxError>> {
    errors(text, SourceType::from_path(path).ok()?)
}

fn errors(text: &str, source_type: SourceType) -> Option<Vec<SyntaxError>> {
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, text, source_type).with_options(options).parse();
    if parsed.is_flow_language {
        return None;
    }
    let errors = parsed.diagnostics.errors().map(|error| {
        let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
        SyntaxError::at_byte(text, label.map_or(0, |label| label.offset() as usize), error)
    });
    Some(errors.take(SyntaxError::MAX_PER_FILE).collect())
}
