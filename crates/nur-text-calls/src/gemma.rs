//! Gemma's arguments, which are JSON but for bare keys and a token in place of quotes.

use serde_json::Value;

const QUOTE: &str = "<|\"|>";

/// The object that starts `text`, and what follows it.
pub(crate) fn arguments(text: &str) -> Option<(Value, &str)> {
    let mut json = String::new();
    let mut rest = text.trim_start();
    let mut depth = 0_usize;
    loop {
        if let Some(quoted) = rest.strip_prefix(QUOTE) {
            let (string, after) = quoted.split_once(QUOTE)?;
            json += &Value::from(string).to_string();
            rest = after;
            continue;
        }
        let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))?);
        if word.is_empty() {
            let sign = rest.chars().next()?;
            depth = (depth + usize::from(sign == '{')).checked_sub(usize::from(sign == '}'))?;
            json.push(sign);
            rest = &rest[sign.len_utf8()..];
            if depth == 0 {
                return Some((serde_json::from_str(&json).ok()?, rest));
            }
        } else {
            json += &if after.starts_with(':') { Value::from(word).to_string() } else { word.into() };
            rest = after;
        }
    }
}
