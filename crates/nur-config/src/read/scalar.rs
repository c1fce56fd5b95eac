//! Checking one value against its shape, and bringing it to a standard spelling.

use serde_json::Value;

use crate::schema::{Shape, choose};

/// The error follows the key's name. It quotes text only for shapes that cannot hold a key.
pub(crate) fn check(shape: Shape, value: &Value) -> Result<Value, String> {
    let text = value.as_str().map(str::trim);
    let number = || value.as_f64().or_else(|| text?.parse().ok());
    let filled = text.filter(|text| !text.is_empty());
    let checked = match shape {
        Shape::Bool => boolean(value),
        Shape::Integer(min, max) => number()
            .filter(|number| number.fract() == 0.0 && (min as f64..=max as f64).contains(number))
            .map(|number| value.as_u64().unwrap_or(number as u64).into()),
        Shape::Number(min, max) => number().filter(|number| (min..=max).contains(number)).map(Value::from),
        Shape::Choice(names) => {
            text.map(|text| choose(names, text)).transpose()?.map(|at| names[at][0].into())
        }
        Shape::Switch if text == Some("") => Some(false.into()),
        Shape::Switch => value.as_bool().map(Value::from).or(text.map(Value::from)),
        Shape::Text | Shape::Path | Shape::Script => filled.map(Value::from),
        Shape::Id => filled.map(|id| id.to_lowercase().into()),
        Shape::Prose => text.map(|text| text.replace("\r\n", "\n").into()),
        Shape::Template if value.is_number() || value.is_boolean() => Some(value.to_string().into()),
        Shape::Template => value.as_str().map(Value::from),
        Shape::Url => filled.filter(|url| url.contains("${") || is_web_address(url)).map(Value::from),
        Shape::Rule => filled.map(rule).transpose()?.map(Value::from),
        Shape::List(_) | Shape::Map(_) | Shape::Record(_) | Shape::Table => None,
    };
    checked.ok_or_else(|| {
        let quotable = matches!(shape, Shape::Bool | Shape::Integer(..) | Shape::Number(..));
        let found = match text {
            Some("") => ", not empty".into(),
            Some(_) if !quotable => String::new(),
            _ => format!(", not {value}"),
        };
        format!("must be {}{found}", shape.allowed())
    })
}

fn boolean(value: &Value) -> Option<Value> {
    match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()).as_str() {
        "true" | "on" | "yes" | "1" => Some(true.into()),
        "false" | "off" | "no" | "0" => Some(false.into()),
        _ => None,
    }
}

pub(crate) fn is_web_address(text: &str) -> bool {
    url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

fn rule(text: &str) -> Result<String, String> {
    text.parse::<nur_rule::RuleText>().map(|rule| rule.to_string()).map_err(|error| format!("has {error}"))
}
