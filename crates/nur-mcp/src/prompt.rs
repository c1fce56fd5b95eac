//! A server's prompts, and their arguments as a person types them.

use serde_json::{Map, Value};

use crate::Error;

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: String,
    pub required: bool,
}

impl From<rmcp::model::Prompt> for Prompt {
    fn from(prompt: rmcp::model::Prompt) -> Self {
        let arguments = (prompt.arguments.into_iter().flatten())
            .map(|argument| Argument { name: argument.name, required: argument.required == Some(true) });
        let description = prompt.description.or(prompt.title).unwrap_or_default();
        Self { name: prompt.name, description, arguments: arguments.collect() }
    }
}

impl Prompt {
    /// As in `CITY [STATE]`.
    pub fn usage(&self) -> String {
        let word = |Argument { name, required }: &Argument| {
            if *required { name.to_uppercase() } else { format!("[{}]", name.to_uppercase()) }
        };
        self.arguments.iter().map(word).collect::<Vec<_>>().join(" ")
    }

    /// Takes `name=value` by name, and other words in order. The last argument takes all that is left.
    pub(crate) fn bind(&self, typed: &str) -> Result<Map<String, Value>, Error> {
        let mut open: Vec<_> = self.arguments.iter().collect();
        let mut bound = Map::new();
        let mut rest = typed.trim();
        while !rest.is_empty() && !open.is_empty() {
            let named = rest.split_once('=').and_then(|(name, value)| {
                Some((open.iter().position(|argument| argument.name.eq_ignore_ascii_case(name))?, value))
            });
            let (at, text) = named.unwrap_or((0, rest));
            let name = open.remove(at).name.clone();
            let (value, after) = next_value(text, open.is_empty());
            bound.insert(name, value.into());
            rest = after.trim_start();
        }
        match open.iter().find(|argument| argument.required) {
            Some(missing) => {
                Err(Error::Invalid(format!("`{}` is missing; it takes {}", missing.name, self.usage())))
            }
            None => Ok(bound),
        }
    }
}

/// A value and what follows it.
fn next_value(text: &str, is_last: bool) -> (&str, &str) {
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    let word = || text.split_once(char::is_whitespace);
    quoted.or_else(word).filter(|(_, after)| !is_last || after.is_empty()).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_go_by_name_or_in_order() {
        let arguments = [("city", true), ("note", false)];
        let arguments = arguments.map(|(name, required)| Argument { name: name.into(), required }).into();
        let prompt = Prompt { name: "weather".into(), description: String::new(), arguments };
        for (typed, expected) in [
            ("Paris", json!({"city": "Paris"})),
            ("Paris it's a=b  today", json!({"city": "Paris", "note": "it's a=b  today"})),
            ("\"New York\" 'be brief'", json!({"city": "New York", "note": "be brief"})),
            ("NOTE=\"be brief\" city=São Paulo", json!({"city": "São Paulo", "note": "be brief"})),
        ] {
            assert_eq!(Value::Object(prompt.bind(typed).unwrap()), expected);
        }
        assert_eq!(prompt.bind("note=x").unwrap_err().to_string(), "`city` is missing; it takes CITY [NOTE]");
    }
}
