//! Secrets in what a tool shows of some file: a line that sets a variable, and a secret file's diff.

use std::ops::Range;

use crate::{
    files,
    guess::{could_be_secret, counts_up, looks_random, names_a_secret, names_a_version},
    parse::{self, Source},
};

/// What the header of a file's diff starts with.
pub(crate) const DIFF: &str = "diff --git ";
/// What may stand before a variable's name, in a shell script or a Dockerfile.
const KEYWORDS: [&str; 8] = ["ARG", "ENV", "declare -x", "export", "local", "readonly", "set", "typeset -x"];

/// The rest of a line that sets a secret variable, as a diff, a search or a numbered listing shows it.
pub(crate) fn after_secret_name(line: &str) -> Option<&str> {
    let (start, rest) = line.split_once('=')?;
    let margin = start.trim_end_matches(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let name = Some(&start[margin.len()..]).filter(|name| !name.is_empty())?;
    let without_keyword = |keyword: &&str| margin.strip_suffix(' ')?.strip_suffix(keyword);
    let margin = KEYWORDS.iter().find_map(without_keyword).unwrap_or(margin).trim_end_matches(' ');
    let starts_line = margin.is_empty() || margin.ends_with(['+', '-', '<', '>', ':', '#', ')', '\t']);
    (starts_line && names_a_secret(name) && !name.contains("PUBLIC") && !names_a_version(name))
        .then_some(rest)
}

/// The value of each line that sets one variable and does nothing else. The line may be from any file,
/// so both the name and the value must look the part.
pub(crate) fn variables(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let rest = after_secret_name(line)?;
        let value = secret_at_start(rest)?;
        let start = end - rest.len() + rest.find(value)?;
        Some(start..start + value.len())
    })
}

fn secret_at_start(rest: &str) -> Option<&str> {
    const FEWEST_BYTES: usize = 8;
    let (value, after) = parse::unquote(rest.trim_end().trim_end_matches(';'));
    let is_quoted = rest.starts_with(['"', '\'']);
    let is_alone = !is_quoted || after.is_empty() || after.trim_start().starts_with('#');
    let is_literal = !rest.starts_with('`')
        && !value.starts_with('$')
        && !value.contains([' ', '(', '[', '{'])
        && !value.contains("://");
    let is_secret =
        || value.len() >= FEWEST_BYTES && looks_random(value) && could_be_secret(value) && !counts_up(value);
    (is_alone && is_literal && is_secret()).then_some(value)
}

/// The kind of secret file that a diff with this first line is of.
pub(crate) fn source_of_diff(header: &str) -> Option<Source> {
    files::source_of(header.trim_end_matches('"').rsplit('/').next()?.as_ref())
}

/// The secrets on either side of each diff of a secret file.
pub(crate) fn in_diffs(text: &str) -> impl Iterator<Item = String> {
    let in_diff = |diff: &str| {
        let mut lines = diff.lines();
        let source = source_of_diff(lines.next()?)?;
        let hunks = lines.skip_while(|line| !line.starts_with("@@")).take_while(|line| !line.is_empty());
        let content: Vec<_> = hunks.filter_map(|line| line.strip_prefix(['-', '+', ' '])).collect();
        Some(parse::in_file(&content.join("\n"), source))
    };
    text.split(DIFF).skip(1).filter_map(in_diff).flatten()
}
