use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use crate::{c, data, error::SyntaxError, language::Language, python, rust, script, shell, tree};

/// A larger program is generated, and parsing it would make each edit slow.
const MAX_CODE_BYTES: usize = 512 << 10;
const MAX_DATA_BYTES: usize = 4 << 20;
/// The parsers recurse, so they get a stack that holds whatever [`is_too_deep`] lets through. Only
/// the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 256;
const MAX_CHAIN: usize = 4_000;

#[derive(Clone, Debug, Default)]
pub struct Checker {
    /// The `bash` that parses shell scripts, without running them. With none, they are not checked.
    pub bash: Option<PathBuf>,
}

impl Checker {
    /// The first error that `after` has because of the change from `before`. Blocks while it parses.
    pub fn added_error(&self, path: &Path, before: &str, after: &str) -> Option<SyntaxError> {
        let errors = self.errors(path, after).filter(|errors| !errors.is_empty())?;
        let old_errors = if before.trim().is_empty() { Vec::new() } else { self.errors(path, before)? };
        if old_errors.is_empty() {
            return errors.into_iter().next();
        }
        // An old error can move, or hide another. So only the changed lines count, and only if they were sound.
        let (old_lines, new_lines) = changed_lines(before, after);
        if old_errors.iter().any(|old| old_lines.contains(&old.line)) {
            return None;
        }
        let is_new = |error: &SyntaxError| old_errors.iter().all(|old| old.message != error.message);
        errors.into_iter().find(|error| new_lines.contains(&error.line) && is_new(error))
    }

    /// The errors of a file, first to last; some parsers stop at the first. `None` if it is not checked.
    pub fn errors(&self, path: &Path, text: &str) -> Option<Vec<SyntaxError>> {
        let text = text.trim_start_matches('\u{feff}');
        let language = Language::of(path, text)?;
        let is_data =
            matches!(language, Language::Json | Language::LooseJson | Language::Toml | Language::Yaml);
        if text.len() > if is_data { MAX_DATA_BYTES } else { MAX_CODE_BYTES } {
            return None;
        }
        let errors = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, || self.parse(language, path, text)).ok()?.join().ok()?
        });
        tracing::debug!(?path, ?language, ?errors, "checked the syntax");
        errors
    }

    fn parse(&self, language: Language, path: &Path, text: &str) -> Option<Vec<SyntaxError>> {
        match language {
            Language::Rust | Language::JavaScript | Language::TypeScript if is_too_deep(text) => None,
            Language::Rust => Some(rust::errors(text)),
            Language::JavaScript => script::javascript_errors(text),
            Language::TypeScript => script::typescript_errors(path, text),
            Language::Python => python::errors(text),
            Language::Go => tree::go_errors(text),
            Language::Java => tree::java_errors(text),
            Language::C => Some(c::first_error(text).into_iter().collect()),
            Language::Shell => shell::errors(self.bash.as_deref()?, text),
            Language::Json => Some(data::json_errors(text)),
            Language::LooseJson => Some(data::loose_json_errors(text)),
            Language::Toml => Some(data::toml_errors(text)),
            Language::Yaml => data::yaml_errors(text),
        }
    }
}

/// The lines that differ and one on either side, in the old text and in the new.
fn changed_lines(before: &str, after: &str) -> (RangeInclusive<usize>, RangeInclusive<usize>) {
    let same_start = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
    let same_end = before.lines().rev().zip(after.lines().rev()).take_while(|(old, new)| old == new).count();
    let range = |text: &str| same_start..=(text.lines().count() - same_end).max(same_start) + 1;
    (range(before), range(after))
}

/// Whether brackets nest, or words and operators follow each other, beyond any real program.
fn is_too_deep(text: &str) -> bool {
    let mut nesting = 0_usize;
    let mut chain = 0;
    // A comma inside type arguments or a closure's parameters does not end a chain.
    let mut in_list = false;
    let mut previous = b' ';
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => nesting += 1,
            b')' | b']' | b'}' => nesting = nesting.saturating_sub(1),
            b'<' | b'|' => in_list = true,
            _ => {}
        }
        if matches!(byte, b';' | b'}') || (byte == b',' && !in_list) {
            chain = 0;
            in_list = false;
        } else if byte.is_ascii_punctuation()
            || (byte.is_ascii_alphabetic() && previous.is_ascii_whitespace())
        {
            chain += 1;
        }
        if nesting > MAX_NESTING || chain > MAX_CHAIN {
            return true;
        }
        previous = byte;
    }
    false
}
