//! Splits a search or a diff by file.

use std::sync::LazyLock;

use regex::Regex;

/// `path:12:text`, as from `grep -n`, or `path-12-text` for a line of context.
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([^\s:][^:]*?):[0-9]+:").expect("the pattern is valid"));

pub(super) struct Listing<'a> {
    pub files: Vec<File<'a>>,
    /// Lines that belong to no file, such as a commit's message or an exit code.
    pub other: Vec<&'a str>,
    pub is_diff: bool,
}

#[derive(Default)]
pub(super) struct File<'a> {
    pub name: &'a str,
    pub lines: Vec<&'a str>,
    /// Matches, or the lines that a diff adds.
    pub count: usize,
    pub removed: usize,
}

/// `None` unless most of the text is a search or a diff.
pub(super) fn parse(text: &str) -> Option<Listing<'_>> {
    const SAMPLE_BYTES: usize = 64 << 10;
    let parsers: [fn(&str) -> Listing<'_>; 3] = [diff, headed_search, prefixed_search];
    let fits = |listing: &Listing<'_>| {
        let listed: usize = listing.files.iter().map(|file| file.lines.len() + 1).sum();
        listed > listing.other.len() * if listing.is_diff { 1 } else { 9 }
    };
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let parser = parsers.into_iter().find(|parser| fits(&parser(sample)))?;
    Some(parser(text)).filter(fits)
}

fn diff(text: &str) -> Listing<'_> {
    let mut listing = Listing { files: Vec::new(), other: Vec::new(), is_diff: true };
    let mut lines = text.lines().peekable();
    let mut in_header = false;
    while let Some(line) = lines.next() {
        let git_name =
            line.strip_prefix("diff --git ").map(|names| names.rsplit(" b/").next().unwrap_or(names));
        let plain_name = lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ "));
        let plain_name = plain_name.and_then(|next| next[4..].split('\t').next());
        if let Some(name) = git_name.or(plain_name.filter(|_| !in_header)) {
            listing.files.push(File { name, ..File::default() });
            in_header = true;
            continue;
        }
        in_header &= !line.starts_with("@@");
        match (listing.files.last_mut(), line.bytes().next()) {
            _ if plain_name.is_some() || line.starts_with("diff ") => {}
            (Some(_), _) if in_header && line.starts_with("index ") => {}
            (Some(file), Some(mark @ (b'+' | b'-' | b' ' | b'@' | b'\\'))) => {
                file.count += usize::from(mark == b'+');
                file.removed += usize::from(mark == b'-');
                file.lines.push(line);
            }
            (Some(file), Some(b'a'..=b'z' | b'B')) if in_header => file.lines.push(line),
            _ => listing.other.push(line),
        }
    }
    listing
}

/// A name, and below it `12:text` or `12-text`. A name may also stand alone, with its count.
fn headed_search(text: &str) -> Listing<'_> {
    let mark = |line: &str| {
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.chars().next().filter(|&mark| rest.len() < line.len() && matches!(mark, ':' | '-'))
    };
    let mut listing = Listing { files: Vec::new(), other: Vec::new(), is_diff: false };
    let mut lines = text.lines().peekable();
    let mut in_file = false;
    let mut is_counted = false;
    while let Some(line) = lines.next() {
        let counted = line
            .strip_suffix(" matches)")
            .or(line.strip_suffix(" match)"))
            .and_then(|rest| rest.rsplit_once(" ("));
        match listing.files.last_mut() {
            _ if line.is_empty() => in_file = false,
            Some(file) if in_file && (mark(line).is_some() || line == "--") => {
                file.count += usize::from(!is_counted && mark(line) == Some(':'));
                file.lines.push(line);
            }
            _ if let Some((name, count)) = counted
                && let Ok(count) = count.parse() =>
            {
                listing.files.push(File { name, count, ..File::default() });
                in_file = true;
                is_counted = true;
            }
            _ if !in_file && lines.peek().is_some_and(|next| mark(next).is_some()) => {
                listing.files.push(File { name: line, ..File::default() });
                is_counted = false;
                in_file = true;
            }
            _ => listing.other.push(line),
        }
    }
    // A log whose lines start with a time or a date has the same shape.
    let is_path = |file: &File<'_>| file.name.contains(['.', '/']) && !file.name.contains(": ");
    if listing.files.iter().filter(|file| is_path(file) && file.count > 0).count() * 2 <= listing.files.len()
    {
        listing.files.clear();
    }
    listing
}

fn prefixed_search(text: &str) -> Listing<'_> {
    let mut listing = Listing { files: Vec::new(), other: Vec::new(), is_diff: false };
    for line in text.lines().filter(|line| *line != "--") {
        let numbered = NUMBERED.captures(line).and_then(|found| found.get(1)).map(|name| name.as_str());
        let bare = || line.split_once(':').map(|(name, _)| name).filter(|name| !name.contains(' '));
        let name = numbered
            .or_else(bare)
            .filter(|name| name.contains(['.', '/']) && !name.starts_with(['[', '{', '"']));
        let Some(name) = name.filter(|name| !is_diagnostic(&line[name.len() + 1..])) else {
            match listing
                .files
                .last_mut()
                .and_then(|file| Some((line.strip_prefix(file.name)?.strip_prefix('-')?, file)))
            {
                Some((context, file)) => file.lines.push(context),
                None => listing.other.push(line),
            }
            continue;
        };
        if listing.files.last().is_none_or(|file| file.name != name) {
            listing.files.push(File { name, ..File::default() });
        }
        if let Some(file) = listing.files.last_mut() {
            file.count += 1;
            file.lines.push(&line[name.len() + 1..]);
        }
    }
    listing
}

/// Compilers and test runners start their lines with a path too.
fn is_diagnostic(rest: &str) -> bool {
    let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
    let has_column = rest[..rest.len() - message.len()].matches(':').count() > 1 && message.starts_with(' ');
    rest.starts_with(':')
        || has_column
        || [" error", " warning", " note", " fatal"].iter().any(|word| message.starts_with(word))
}
