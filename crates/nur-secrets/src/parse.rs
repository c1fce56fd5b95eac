//! Picks the secret values out of a variable, or of a file of settings or keys.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{
    guess::{
        could_be_secret, is_path, is_plainly_public, is_setting_about_one, is_surely_secret, looks_random,
        names_a_secret,
    },
    patterns::{self, BLOCK, BLOCK_END},
};

/// How far the place where a value was found speaks for its being secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// Kept for secrets, as `.env` is, so that a random value counts under any name.
    Secret,
    /// Mostly public, as the environment is, so that a name must say so.
    Mixed,
    /// As that, and even a name such as `secretKey` may only point to a secret.
    Deployment,
}

/// How many values may be inside one another, as a URL in a list in an object is.
const MAX_DEPTH: usize = 6;

/// The secrets in one `NAME=value`.
pub(crate) fn in_assignment(name: &str, value: &str, source: Source) -> Vec<String> {
    in_value(name, value, source, 0)
}

/// The secrets in a file, those that are commented out included.
pub(crate) fn in_file(text: &str, source: Source) -> Vec<String> {
    in_lines(text, source, 0)
}

fn in_value(name: &str, value: &str, source: Source, depth: usize) -> Vec<String> {
    if depth > MAX_DEPTH {
        return Vec::new();
    }
    let depth = depth + 1;
    // Only a whole variable has a block in it, since a file's blocks are taken line by line.
    if value.contains(BLOCK) {
        return in_lines(value, source, depth);
    }
    // `${NAME:-value}`
    if let Some((_, default)) =
        value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')?.split_once(":-"))
    {
        return in_value(name, default, source, depth);
    }
    let mut found = in_json(value, source, depth);
    found.extend(in_authorization(value).map(String::from));
    // The MySQL driver for Go takes a login with no scheme before it.
    found.extend(unescaped_password(value).filter(|_| value.contains("@tcp(")).map(String::from));
    if let Some((_, address)) = value.split_once("://") {
        for credential in patterns::in_urls(value).chain(unescaped_password(address)) {
            found.extend([credential.into(), percent_decode_str(credential).decode_utf8_lossy().into()]);
        }
        // A webhook's secret is a part of its path.
        let may_be_webhook = source == Source::Secret || name.to_ascii_uppercase().contains("WEBHOOK");
        let parts = address.split(';').take(1).flat_map(|url| url.split(['/', '?']).skip(1));
        found.extend(parts.filter(|part| may_be_webhook && is_token(part)).map(String::from));
        // The rest of a connection string.
        for (name, value) in
            value.split(';').filter(|part| !part.contains("://")).filter_map(split_assignment)
        {
            found.extend(in_value(name, value, source, depth));
        }
    } else if source == Source::Deployment {
        found.extend(is_surely_secret(name, value).then(|| value.into()));
    } else if names_a_secret(name) && !is_setting_about_one(name, value) {
        found.extend(value.lines().map(str::trim).filter(|line| could_be_secret(line)).map(String::from));
    } else if value.contains([';', ' ']) {
        // A connection string, or a list.
        for part in value.split([';', ' ']) {
            let (name, value) = split_assignment(part).unwrap_or(("", part));
            found.extend(in_value(name, value, source, depth));
        }
    } else if source == Source::Secret && looks_random(value) && !is_path(value) {
        found.push(value.into());
    }
    found
}

fn is_token(word: &str) -> bool {
    word.len() >= 16 && looks_random(word)
}

/// The credentials in the value of an `Authorization` header, wherever that stands in `text`.
fn in_authorization(text: &str) -> impl Iterator<Item = &str> {
    text.split(' ').zip(text.split(' ').skip(1)).filter_map(|(before, after)| {
        let scheme = before.rsplit(|c: char| !c.is_ascii_alphabetic()).next()?;
        ["Basic", "Bearer"].iter().find(|known| scheme.eq_ignore_ascii_case(known))?;
        after.split(|c| patterns::ends_word(c) || ",;".contains(c)).next().filter(|word| is_token(word))
    })
}

/// A password with a `/` or a `?` in it makes no valid URL, yet many programs take one.
fn unescaped_password(address: &str) -> Option<&str> {
    let (user, password) = address.split_whitespace().next()?.rsplit_once('@')?.0.split_once(':')?;
    let is_port = password.split(['/', '?']).next()?.bytes().all(|byte| byte.is_ascii_digit());
    (!user.contains('/') && !is_port && could_be_secret(password)).then_some(password)
}

/// The secrets among the members of an object that is written on one line.
fn in_json(line: &str, source: Source, depth: usize) -> Vec<String> {
    let object = line.find('{').and_then(|start| line.get(start..=line.rfind('}')?));
    let Some(Ok(object)) = object.map(serde_json::from_str::<Value>) else { return Vec::new() };
    let mut found = Vec::new();
    let mut pending = vec![("", &object)];
    while let Some((name, value)) = pending.pop() {
        match value {
            Value::String(text) => found.extend(in_value(name, text, source, depth)),
            Value::Array(items) => pending.extend(items.iter().map(|item| (name, item))),
            Value::Object(members) => pending.extend(members.iter().map(|(name, it)| (name.as_str(), it))),
            _ => {}
        }
    }
    found
}

fn in_lines(text: &str, source: Source, depth: usize) -> Vec<String> {
    let mut found: Vec<_> = text.lines().flat_map(|line| in_json(line, source, depth)).collect();
    let mut public = HashSet::new();
    let mut block = None;
    // The name of a list, or of a YAML value, that goes on in the lines after its own.
    let mut open_name = "";
    // A key that is kept on one line has its line breaks spelled out.
    let has_blocks = text.contains(BLOCK);
    for line in text.split(['\n', '\r']).flat_map(|line| line.splitn(if has_blocks { 999 } else { 1 }, "\\n"))
    {
        let is_comment = line.trim_start().starts_with(['#', ';']);
        let line = line.trim().trim_start_matches(['#', ';']).trim_start();
        if let Some((_, rest)) = line.rsplit_once(BLOCK) {
            found.extend(patterns::in_private_keys(line).into_iter().map(String::from));
            let kind = if rest.contains("PRIVATE") { Block::Private } else { Block::Public };
            block = (!rest.contains(BLOCK_END)).then_some(kind);
        } else if line.contains(BLOCK_END) {
            block = None;
        } else if let Some((block, data)) = block.zip(as_base_64(line)) {
            found.extend((block == Block::Private && data.len() >= 16).then(|| data.to_owned()));
        } else {
            let (own_name, rest) = split_line(line);
            let (value, comment) = unquote(rest.trim());
            // As in `# Secret key: signs the session cookies`.
            let is_prose = is_comment && !line.contains(['=', '"', '\'']) && value.split(' ').count() > 2;
            let name = match own_name {
                _ if is_prose => "",
                "" => open_name,
                name => name,
            };
            let goes_on = ["[", ">", ">-", "|", "|-"].contains(&value);
            if !own_name.is_empty() || line.starts_with(']') || line.ends_with(':') {
                open_name = if goes_on { own_name } else { "" };
            }
            let secrets = in_value(name, value, source, depth);
            if secrets.is_empty() && is_plainly_public(name) {
                public.insert(value);
            }
            found
                .extend(secrets.iter().filter(|secret| secret.contains('\\')).map(|secret| unescape(secret)));
            found.extend(secrets);
            found.extend(in_value("", comment, source, depth));
            found.extend(in_markup(line).map(String::from));
        }
    }
    // A password that is also the name of the database or its user is in plain sight.
    found.retain(|value| !public.contains(value.as_str()));
    found
}

/// A line that is nothing else, but for quotes. A block that was only mentioned has other lines after it.
fn as_base_64(line: &str) -> Option<&str> {
    let data = line.trim_end_matches(" +").trim_matches(['"', '\'', '\\', ',', ' ']);
    data.trim_matches('=').chars().all(|c| c != '=' && (c == '\\' || patterns::is_base_64(c))).then_some(data)
}

/// As a shell, or a reader of JSON, takes a quoted value.
fn unescape(value: &str) -> String {
    let parts =
        value.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\\$", "$").replace("\\`", "`"));
    parts.collect::<Vec<_>>().join("\\")
}

/// The secrets in `<name>value</name>`, `key="name" value="value"`, `{ name = "value" }` and `name "value"`.
fn in_markup(line: &str) -> impl Iterator<Item = &str> {
    let pieces: Vec<_> = line.split(['"', '<', '>']).collect();
    (1..pieces.len().saturating_sub(1)).filter_map(move |at| {
        let before = pieces[at - 1].trim_end_matches([' ', '=']);
        let name = if before.trim() == "value" { pieces[at.checked_sub(2)?] } else { before };
        let name = name.rsplit([' ', '{', ',']).next()?;
        let is_value = !name.starts_with('/')
            && !pieces[at].contains(char::is_whitespace)
            && !pieces[at].starts_with('=');
        (is_value && is_surely_secret(name, pieces[at])).then_some(pieces[at])
    })
}

/// Between `-----BEGIN` and `-----END`. A certificate is public.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Private,
    Public,
}

/// The name and the value in `NAME=value`, `name: value`, or a line of `.netrc` or `.pgpass`.
fn split_line(line: &str) -> (&str, &str) {
    let netrc = || line.rsplit_once("password ").map(|(_, rest)| ("password", rest));
    let pgpass = || {
        let is_entry = !line.contains([' ', '/']);
        line.splitn(5, ':').nth(4).filter(|_| is_entry).map(|rest| ("password", rest))
    };
    split_assignment(line)
        .or_else(|| line.split_once(": "))
        .or_else(netrc)
        .or_else(pgpass)
        .unwrap_or(("", line))
}

/// The padding of base 64 and the query of a URL are no assignments.
fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let is_padding = value.bytes().all(|byte| byte == b'=') && looks_random(name) && !name.contains('_');
    (!is_padding && !name.contains("://") && !name.contains(": ")).then_some((name, value))
}

/// The value, and the comment after it.
pub(crate) fn unquote(text: &str) -> (&str, &str) {
    let Some(quote) = text.chars().next().filter(|first| "\"'`".contains(*first)) else {
        let (value, comment) = text.split_once(" #").or_else(|| text.split_once("\t#")).unwrap_or((text, ""));
        return (value.trim_end(), comment);
    };
    let inside = &text[1..];
    let close = inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\'));
    close.map_or((inside, ""), |(at, _)| (&inside[..at], &inside[at + 1..]))
}
