//! What a shell says of itself once its command has ended.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::PathBuf,
};

use super::{Function, Variable, is_carried};

/// Builtins alone, so that it starts no process. bash 3.2 lists only exported variables in this form.
pub(crate) const REPORT: &str = concat!(
    r#"builtin printf '\0%s\0' "${PWD-/}"; builtin export -p; builtin printf '\0'; builtin declare -p; "#,
    r#"builtin printf '\0'; builtin declare -F; builtin printf '\0'; builtin declare -f; builtin printf '\0'"#,
);

/// The same with no variable and no function, which takes a hundredth of the writes.
pub(crate) const DIRECTORY_REPORT: &str = r#"builtin printf '\0%s\0\0\0\0\0' "${PWD-/}""#;

/// Variables of bash's own that functions often name.
const SPECIAL: &str = "BASH COMP HIST IFS OPT PS RANDOM SRANDOM SECONDS LINENO EPOCH PPID UID EUID HOSTNAME \
    HOSTTYPE MACHTYPE OSTYPE FUNCNAME REPLY SHELL TERM PROMPT_ MAILCHECK __status __input __report";

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub directory: PathBuf,
    pub variables: BTreeMap<String, Variable>,
    pub functions: BTreeMap<String, Function>,
}

impl Report {
    /// Whatever came before the report is passed over.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let fields: Vec<_> = bytes.rsplit(|&byte| byte == 0).take(7).collect();
        let [_, texts, names, all, exported, directory, _] = fields[..] else { return None };
        let functions = functions(&String::from_utf8_lossy(names), &String::from_utf8_lossy(texts));
        let words = functions
            .values()
            .flat_map(|function| function.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let named: BTreeSet<_> = words.collect();
        let is_needed =
            |name: &str| named.contains(name) && !SPECIAL.split(' ').any(|start| name.starts_with(start));
        let private = declarations(all)
            .filter(|(name, _)| is_needed(name))
            .map(|(name, value)| (name, Variable::Private(value)));
        let exported = declarations(exported).map(|(name, value)| (name, Variable::Exported(value)));
        let variables = private.chain(exported).filter(|(name, _)| is_carried(name)).collect();
        Some(Self { directory: OsStr::from_bytes(directory).into(), variables, functions })
    }
}

/// Both lists are in the same order, so each text ends where the next one's first line is.
fn functions(names: &str, mut texts: &str) -> BTreeMap<String, Function> {
    let mut names =
        names.lines().filter_map(|line| line.strip_prefix("declare -")?.split_once(' ')).peekable();
    let mut functions = BTreeMap::new();
    while let Some((flags, name)) = names.next() {
        let end = names.peek().and_then(|(_, next)| texts.find(&format!("\n{next} () \n")));
        let text;
        (text, texts) = texts.split_at(end.unwrap_or(texts.len()));
        let text = text.trim().trim_end_matches(&format!("declare -{flags} {name}")).trim_end();
        functions.insert(name.into(), Function { text: text.into(), is_exported: flags.contains('x') });
    }
    functions
}

/// The plain variables among lines such as `declare -x NAME="value"`.
fn declarations(mut text: &[u8]) -> impl Iterator<Item = (String, OsString)> {
    let mut found = Vec::new();
    while !text.is_empty() {
        let head = text.iter().position(|byte| matches!(byte, b'=' | b'\n')).unwrap_or(text.len());
        let words = String::from_utf8_lossy(&text[..head]);
        text = &text[head..];
        if let [kind, .., name] = words.split(' ').collect::<Vec<_>>()[..]
            && matches!(kind, "declare" | "export")
            && let Some(value) = take_value(&mut text)
        {
            found.push((name.to_owned(), OsString::from_vec(value)));
        }
        text = memchr::memchr(b'\n', text).map_or(&[][..], |at| &text[at + 1..]);
    }
    found.into_iter()
}

/// Reads `="…"` or `=$'…'`.
fn take_value(text: &mut &[u8]) -> Option<Vec<u8>> {
    let (end, mut rest) = match *text {
        [b'=', b'"', rest @ ..] => (b'"', rest),
        [b'=', b'$', b'\'', rest @ ..] => (b'\'', rest),
        _ => return None,
    };
    let mut value = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return None,
            [byte, ..] if byte == end => break,
            [b'\\', byte, ..] if end == b'"' => (byte, 2),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
            }
            [b'\\', letter, ..] => {
                let control = b"abEfnrtv".iter().position(|&known| known == letter);
                (control.map_or(letter, |at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at]), 2)
            }
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
    *text = rest;
    Some(value)
}
