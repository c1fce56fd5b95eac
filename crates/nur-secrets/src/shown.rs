//! Secrets on a line that sets a variable, in what a tool shows of some file.

use std::ops::Range;

use crate::{
    guess::{
        could_be_secret, counts_up, is_naming_key, is_random_with_symbols, looks_random, names_a_secret,
        names_a_version,
    },
    parse,
};

/// What may stand before a variable's name, in a script or a Dockerfile.
const KEYWORDS: [&str; 10] =
    ["ARG", "ENV", "export const", "const", "declare -x", "export", "local", "readonly", "set", "typeset -x"];

/// A line that sets a secret variable.
pub(crate) struct Assignment<'a> {
    name: &'a str,
    /// What follows the `=`.
    pub rest: &'a str,
    is_code: bool,
}

/// Reads a line as a diff, a search or a numbered listing shows it.
pub(crate) fn assignment(line: &str) -> Option<Assignment<'_>> {
    let (start, rest) = line.split_once('=')?;
    // `:=` and `?=` are make's. After a plain `=` with spaces, a word without quotes is code.
    let is_code = start.ends_with(' ') && rest.starts_with(' ');
    let (start, rest) = match start.strip_suffix([':', '?']) {
        Some(start) => (start.trim_end_matches(' '), rest.trim_start_matches(' ')),
        None if start.ends_with(' ') => {
            let is_string = |rest: &&str| rest.is_empty() || rest.starts_with(['"', '\'']);
            (start.trim_end_matches(' '), Some(rest.trim_start_matches(' ')).filter(is_string)?)
        }
        None => (start, rest),
    };
    let margin = start.trim_end_matches(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let name = Some(&start[margin.len()..]).filter(|name| !name.is_empty())?;
    let without_keyword = |keyword: &&str| margin.strip_suffix(' ')?.strip_suffix(keyword);
    let margin = KEYWORDS.iter().find_map(without_keyword).unwrap_or(margin).trim_end_matches(' ');
    let starts_line = margin.is_empty() || margin.ends_with(['+', '-', '<', '>', ':', '#', ')', '\t']);
    (starts_line && names_a_secret(name) && !name.contains("PUBLIC") && !names_a_version(name))
        .then_some(Assignment { name, rest, is_code })
}

/// The value of each line that sets one variable and does nothing else. The line may be from any file,
/// so both the name and the value must look the part.
pub(crate) fn variables(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let Assignment { name, rest, is_code } = assignment(line)?;
        // A key in code is as often the name of something, such as `i18nextLng`.
        let fewest_bytes = if is_code && name.ends_with("KEY") { 20 } else { 8 };
        let value = secret_at_start(rest, fewest_bytes).filter(|value| !is_naming_key(name, value))?;
        let start = end - rest.len() + rest.find(value)?;
        Some(start..start + value.len())
    })
}

fn secret_at_start(rest: &str, fewest_bytes: usize) -> Option<&str> {
    let (value, after) = parse::unquote(rest.trim_end().trim_end_matches(';').trim_end_matches(" \\"));
    let is_quoted = rest.starts_with(['"', '\'']);
    let is_alone = !is_quoted || after.is_empty() || after.trim_start().starts_with('#');
    let is_literal = !rest.starts_with('`')
        && !value.starts_with('$')
        && !value.contains([' ', '[', '{'])
        && (rest.starts_with('\'') || !value.contains(if is_quoted { "$(" } else { "(" }))
        && !value.contains("://");
    let is_random = || looks_random(value) || is_random_with_symbols(value);
    let is_secret =
        || value.len() >= fewest_bytes && is_random() && could_be_secret(value) && !counts_up(value);
    (is_alone && is_literal && is_secret()).then_some(value)
}
