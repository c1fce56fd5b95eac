//! Secrets that are known by their shape: credentials in a URL, private keys, and the tokens of some services.

use std::ops::Range;

use crate::guess::{could_be_secret, is_naming_key, looks_random, names_a_secret};

/// What follows the scheme of a URL.
const URL: &str = "://";
/// What a key or a certificate starts with.
pub(crate) const BLOCK: &str = "-----BEGIN ";
pub(crate) const BLOCK_END: &str = "-----END ";
const DASHES: &str = "-----";
/// What the first and the last line of a private key say.
const PRIVATE_KEY: &str = "PRIVATE KEY";
/// No credential is looked for further than this from its anchor.
pub(crate) const MAX_BYTES: usize = 4096;

/// The start of a token, and the fewest characters that follow it.
const TOKENS: &[(&str, usize)] = &[
    ("ghp_", 36),
    ("gho_", 36),
    ("ghs_", 36),
    ("ghu_", 36),
    ("github_pat_", 50),
    ("glpat-", 20),
    ("pypi-AgE", 50),
    ("sk-ant-", 40),
    ("sk-or-v1-", 40),
    ("sk-proj-", 40),
    ("sk_live_", 24),
    ("xoxb-", 30),
    ("xoxp-", 30),
];

/// The texts with which a pattern starts.
pub(crate) fn anchors() -> impl Iterator<Item = &'static str> {
    TOKENS.iter().map(|(start, _)| *start).chain([URL, BLOCK])
}

/// The secrets in `text`, which starts with an anchor.
pub(crate) fn find(text: &str) -> Vec<Range<usize>> {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    if text.starts_with(URL) {
        return in_url(text);
    } else if text.starts_with(BLOCK) {
        return in_private_key(text);
    }
    let Some((start, fewest)) = TOKENS.iter().find(|(start, _)| text.starts_with(start)) else {
        return Vec::new();
    };
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).unwrap_or(text.len());
    let body = &text[start.len()..end];
    Vec::from_iter((body.len() >= *fewest && looks_random(body)).then_some(0..end))
}

pub(crate) fn ends_word(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"'`<>\\".contains(c)
}

/// What follows the header, if `text` starts with a private key's.
fn after_private_header(text: &str) -> Option<&str> {
    let (kind, rest) = text.strip_prefix(BLOCK)?.split_once(DASHES)?;
    (kind.contains(PRIVATE_KEY) && !kind.contains('\n')).then_some(rest)
}

/// The base 64 of each line, be it numbered, quoted, ended by a spelled-out line break, or joined to the header.
fn in_private_key(text: &str) -> Vec<Range<usize>> {
    let Some(body) = after_private_header(text) else { return Vec::new() };
    let mut start = text.len() - body.len();
    let body = body.split_once(BLOCK_END).map_or(body, |(body, _)| body);
    let mut lines = body.split_inclusive('\n').flat_map(|line| line.split_inclusive("\\n"));
    let mut spans = Vec::new();
    let joined = lines.next().unwrap_or_default();
    // Code that only names the header has no word as long as a line of a key.
    if base_64_in(joined).is_some_and(|run| run.len() >= 40) {
        let mut at = start;
        for word in joined.split_inclusive([' ', ',']) {
            spans.extend(span_of_base_64(word, at));
            at += word.len();
        }
    }
    start += joined.len();
    for line in lines {
        match span_of_base_64(line, start) {
            _ if is_armour_header(line) => {}
            Some(span) => spans.push(span),
            // The end of a quoted line.
            None if !line.contains(char::is_alphanumeric) => {}
            None => break,
        }
        start += line.len();
    }
    spans
}

/// What PGP and an encrypted PEM key put before their data.
fn is_armour_header(line: &str) -> bool {
    ["Comment: ", "DEK-Info: ", "Proc-Type: ", "Version: "].iter().any(|name| line.contains(name))
}

/// `start` is where `line` is.
fn span_of_base_64(line: &str, start: usize) -> Option<Range<usize>> {
    let run = base_64_in(line)?;
    let at = start + line.find(run)?;
    Some(at..at + run.len())
}

pub(crate) fn is_base_64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

fn base_64_in(line: &str) -> Option<&str> {
    const FEWEST_BYTES: usize = 16;
    let runs = line.split(|c| !is_base_64(c));
    runs.max_by_key(|run| run.len()).filter(|run| run.len() >= FEWEST_BYTES && looks_random(run))
}

/// The lines of each private key whose start or end is in `text`.
pub(crate) fn in_private_keys(text: &str) -> Vec<&str> {
    // PEM and OpenSSH wrap at 64 and 70. A diff puts a sign in front.
    let is_whole_line = |run: &&str| (64..=71).contains(&run.len());
    let mut found = Vec::new();
    for (at, _) in text.match_indices(PRIVATE_KEY) {
        let above = &text[text.ceil_char_boundary(at.saturating_sub(MAX_BYTES))..at];
        let Some((above, kind)) = above.rsplit_once(DASHES) else { continue };
        if kind.contains('\n') {
            continue;
        } else if kind.starts_with("END ") {
            let mut lines = above.rsplit('\n').skip(1);
            let last = lines.next().and_then(base_64_in);
            let body: Vec<_> = lines.map_while(|line| base_64_in(line).filter(is_whole_line)).collect();
            found.extend(last.filter(|last| !body.is_empty() || is_whole_line(last)).into_iter().chain(body));
        } else if kind.starts_with("BEGIN ") {
            let key = &text[at - kind.len() - DASHES.len()..];
            found.extend(find(key).into_iter().map(|span| &key[span]));
        }
    }
    found.into_iter().map(|line| line.trim_start_matches('+')).collect()
}

/// The private key that `text` ends in the middle of.
pub(crate) fn open_private_key(text: &str) -> Option<&str> {
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES))..];
    let key = &tail[tail.rfind(BLOCK)?..];
    let mut lines = after_private_header(key)?.lines();
    let is_body = |line: &str| line.trim().is_empty() || is_armour_header(line) || base_64_in(line).is_some();
    (!key.contains(BLOCK_END) && lines.all(is_body)).then_some(key)
}

/// Whether a part of a URL is filled in by a program, as in `${key}`, `{self.key}`, `:key` and `$(cat key)`.
fn is_code(part: &str) -> bool {
    part.starts_with('{')
        || ["${", "#{", "$(", "%("].iter().any(|start| part.contains(start))
        || part.split_once('{').is_some_and(|(_, rest)| rest.contains('}') && !looks_random(part))
        || part.strip_prefix(['$', ':']).is_some_and(|name| !looks_random(name))
        || part.contains('_') && part.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

fn in_url(text: &str) -> Vec<Range<usize>> {
    // A URL inside this one has an anchor of its own.
    let is_end = |(at, c): &(usize, char)| ends_word(*c) || (*c == ':' && text[*at..].starts_with(URL));
    let end = text.char_indices().skip(1).find(is_end).map_or(text.len(), |(at, _)| at);
    let url = &text[..end];
    login(url).into_iter().chain(parameters(url)).collect()
}

/// The password before the `@`, or a token that stands there in place of a user.
fn login(url: &str) -> Option<Range<usize>> {
    let rest = &url[URL.len()..];
    let authority = rest.split(['/', '?']).next()?;
    // An image's tag and digest have the same shape.
    let (login, _) = authority.rsplit_once('@').filter(|(_, host)| !host.starts_with("sha256:"))?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if user.len() >= 16 && looks_random(user) {
        return Some(URL.len()..URL.len() + login.len());
    }
    let end = URL.len() + login.len();
    (could_be_secret(password) && !is_code(password)).then(|| end - password.len()..end)
}

/// The values of such parameters as `access_token` and `password`.
fn parameters(url: &str) -> impl Iterator<Item = Range<usize>> {
    url.match_indices(['?', '&', ';']).filter_map(|(at, _)| {
        let (name, value) = url[at + 1..].split(['?', '&', ';', '#', ')', ',']).next()?.split_once('=')?;
        let name_in_lower_case = name.to_ascii_lowercase();
        // A bare `key` is as often a sort key or a setting's name.
        let is_secret = match name_in_lower_case.as_str() {
            "key" | "sig" | "signature" | "x-amz-signature" => looks_random(value),
            _ => names_a_secret(name) && !is_naming_key(name, value) && could_be_secret(value),
        };
        let start = at + name.len() + 2;
        (is_secret && !is_code(value)).then(|| start..start + value.len())
    })
}

/// The credentials in each URL of `text`.
pub(crate) fn in_urls(text: &str) -> impl Iterator<Item = &str> {
    let found = move |(at, _)| find(&text[at..]).into_iter().map(move |span: Range<usize>| &text[at..][span]);
    text.match_indices(URL).flat_map(found)
}
