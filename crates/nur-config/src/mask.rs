//! A value as text, with no key in it.

use serde_json::{Map, Value};

use crate::{
    read::Entry,
    redact::{MASK, mask_words, names_a_secret},
};

/// A value on one line, in TOML's notation.
pub fn inline(value: &Value) -> String {
    let member =
        |(name, value): (&String, &Value)| format!("{} = {}", toml_edit::Key::new(name), inline(value));
    match value {
        Value::Null => "(unset)".into(),
        Value::Array(elements) => format!("[{}]", elements.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(members) if !members.is_empty() => {
            format!("{{ {} }}", members.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

pub(crate) fn masked(entry: &Entry) -> Value {
    mask(
        if entry.name.is_empty() { entry.key.path } else { &entry.name },
        &entry.value,
        entry.origin.in_project(),
    )
}

fn mask(name: &str, value: &Value, in_project: bool) -> Value {
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(name, value)| (name.clone(), mask(name, value, in_project)))
            .collect::<Map<_, _>>()
            .into(),
        Value::Array(elements) => {
            let flags =
                [None].into_iter().chain(elements.iter().map(|e| e.as_str().filter(|e| is_bare_flag(e))));
            flags
                .zip(elements)
                .map(|(flag, element)| mask(flag.unwrap_or_default(), element, in_project))
                .collect()
        }
        Value::String(text) => mask_text(name, text, in_project).into(),
        other => other.clone(),
    }
}

pub(crate) fn hides_any_of(name: &str, text: &str) -> bool {
    mask_text(name, text, false) != text
}

/// The texts at any depth whose names say that they are secret, less any scheme such as `Bearer`.
pub(crate) fn secrets_in(members: &Map<String, Value>) -> Vec<&str> {
    let mut found = Vec::new();
    for (name, value) in members {
        match value {
            Value::Object(inner) => found.extend(secrets_in(inner)),
            Value::String(text) if names_a_secret(name) => found.extend(text.rsplit(' ').next()),
            _ => {}
        }
    }
    found
}

fn is_bare_flag(word: &str) -> bool {
    word.starts_with("--") && !word.contains('=')
}

/// A placeholder is shown, since it says which of the user's secrets would be sent. So is whatever
/// of a project's looks like a command or a path, so that it cannot hide one from the person who consents.
fn mask_text(name: &str, text: &str, in_project: bool) -> String {
    if let Some((flag, rest)) = text.split_once('=').filter(|(flag, _)| is_bare_flag(flag)) {
        return format!("{flag}={}", mask_text(flag, rest, in_project));
    }
    let is_code =
        text.split_whitespace().count() > 2 || text.starts_with(['/', '.', '-']) || text.contains("://");
    let is_placeholder = text.contains("${") && !text.replace(":-}", "}").contains(":-");
    if names_a_secret(name) && (name.ends_with("api_key") || !(in_project && is_code)) && !is_placeholder {
        return MASK.into();
    }
    mask_words(text)
}
