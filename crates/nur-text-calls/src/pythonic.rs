//! Llama's calls, which are a list in Python: `[name(key="value", other=1)]`.

use serde_json::Value;

/// The same list as JSON, or `None` if it is plainly something else.
pub(crate) fn as_json(text: &str) -> Option<String> {
    let mut rest = text.trim().strip_prefix('[').filter(|rest| rest.ends_with(")]"))?;
    let mut json = String::from("[");
    while let Some(next) = rest.chars().next() {
        let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        if "\"'".contains(next) {
            json += &Value::from(take_string(&mut rest)?).to_string();
        } else if next.is_alphabetic() || next == '_' {
            let after = rest[word.len()..].trim_start();
            json += &match (word, after.chars().next()?) {
                (_, '(') => format!(r#"{{"name":"{word}","arguments":{{"#),
                (_, '=') => format!(r#""{word}":"#),
                ("None", _) => "null".into(),
                _ => word.to_lowercase(),
            };
            rest = after.strip_prefix(['(', '=']).unwrap_or(after);
        } else {
            json += if next == ')' { "}}" } else { &rest[..next.len_utf8()] };
            rest = &rest[next.len_utf8()..];
        }
    }
    Some(json)
}

fn take_string(rest: &mut &str) -> Option<String> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote))?;
    let mut chars = rest[quote.len()..].chars();
    let mut text = String::new();
    while !chars.as_str().starts_with(quote) {
        match chars.next()? {
            '\\' => match chars.next()? {
                'n' => text.push('\n'),
                'r' => text.push('\r'),
                't' => text.push('\t'),
                escaped @ ('\\' | '"' | '\'') => text.push(escaped),
                other => text.extend(['\\', other]),
            },
            plain => text.push(plain),
        }
    }
    *rest = &chars.as_str()[quote.len()..];
    Some(text)
}
