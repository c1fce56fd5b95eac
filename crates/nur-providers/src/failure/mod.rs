//! What went wrong with one attempt, read from whatever shape the server gave it.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

const MAX_MESSAGE: usize = 600;

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "exceeds the context window",
    "exceeds the available context size",
    "context size has been exceeded",
    "exceed context limit",
    "maximum context length",
    "maximum prompt length",
    "prompt is too long",
    "input is too long",
    "context length is only",
    "exceeds the maximum number of tokens",
    "input token count",
    "reduce the length of the messages",
    "too large for model with",
    "exceeded model token limit",
    "than the context length",
];

/// The words that come before the size of the window in those errors.
const BEFORE_WINDOW: &[&str] = &[
    "\"n_ctx\":",
    "context size (",
    "maximum context length is",
    "context length is only",
    "maximum prompt length is",
    "too large for model with",
    "model token limit:",
    "tokens allowed",
    "tokens >",
];

const OUT_OF_MONEY: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "organization_usage_limit_exceeded",
    "credit balance is too low",
];

const BAD_REASONING: &[&str] = &[
    "bound to a different conversation",
    "corrupted thought signature",
    "invalid_encrypted_content",
    "could not be verified",
    "items are not persisted",
    "required following item",
    "required 'reasoning' item",
    "signature` in `thinking",
    "signature in thinking",
];

const NO_SUCH_MODEL: &[&str] = &[
    "not found",
    "not_found",
    "not exist",
    "unknown model",
    "invalid model",
    "not a valid model",
    "no such model",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The same request may work later.
    Passing,
    Silence,
    Unreachable,
    Overflow {
        window: Option<u64>,
    },
    BadKey,
    OutOfMoney,
    UnknownModel,
    /// Nothing at this address speaks this wire.
    WrongAddress,
    /// The server no longer accepts reasoning that it gave out.
    BadReasoning,
    /// The server will never take this request.
    Refused,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) kind: Kind,
    /// One line.
    pub(crate) message: String,
    pub(crate) status: Option<u16>,
    /// How long the server asked to be left alone.
    pub(crate) delay: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, delay: None }
    }

    pub(crate) fn passing(message: impl Into<String>) -> Self {
        Self::new(Kind::Passing, message)
    }

    /// The server turned the request down before it began a reply.
    pub(crate) fn is_refusal(&self) -> bool {
        self.kind == Kind::BadReasoning || (self.kind == Kind::Refused && self.status.is_some())
    }

    pub(crate) fn transport(error: &reqwest::Error) -> Self {
        Self::new(
            if error.is_connect() { Kind::Unreachable } else { Kind::Passing },
            nur_http::root_cause(error),
        )
    }

    /// An error that came after the server had said 200.
    pub(crate) fn in_stream(error: &Value) -> Self {
        let inner = error.get("error").unwrap_or(error);
        let text = error.to_string().to_lowercase();
        let code = inner["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let is_final =
            ["invalid_", "permission_error", "not_found", "_policy"].iter().any(|word| text.contains(word));
        let status =
            code.filter(|code| (400..600).contains(code)).unwrap_or(if is_final { 400 } else { 500 });
        let message = message_in(error).unwrap_or_else(|| "the server gave up on the reply".into());
        Self { delay: delay_in(&text), ..Self::new(classify(status, &text), one_line(&message)) }
    }

    pub(crate) fn http(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let text = body.to_lowercase();
        let delay =
            delay_in_headers(header("retry-after-ms"), header("retry-after")).or_else(|| delay_in(&text));
        let kind = match (classify(status, &text), header("x-should-retry")) {
            (Kind::Passing, Some("false")) => Kind::Refused,
            (Kind::Refused, Some("true")) => Kind::Passing,
            (Kind::OutOfMoney, _) if status == 402 && delay.is_some() => Kind::Passing,
            (kind, _) => kind,
        };
        let said = match serde_json::from_str(body) {
            Ok(error) => message_in(&error).unwrap_or_else(|| body.into()),
            Err(_) if body.trim_start().starts_with('<') => String::new(),
            Err(_) => body.into(),
        };
        let message = match header("location") {
            Some(target) => format!("it has moved to {}", target.split('?').next().unwrap_or(target)),
            None => said,
        };
        Self { kind, message: one_line(&message), status: Some(status), delay }
    }
}

/// `text` is the whole error, in lower case.
fn classify(status: u16, text: &str) -> Kind {
    let any = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let rate_limited = status == 429 || (status != 413 && any(&["rate limit", "rate_limit"]));
    match status {
        _ if status == 402 || any(OUT_OF_MONEY) => Kind::OutOfMoney,
        _ if rate_limited => Kind::Passing,
        _ if status == 413 || any(OVERFLOW) => Kind::Overflow { window: window_in(text) },
        401 => Kind::BadKey,
        400 | 403 if any(&["api key", "api_key", "api-key", "authentication"]) => Kind::BadKey,
        400 if any(BAD_REASONING) => Kind::BadReasoning,
        400 | 404 | 422 if text.contains("model") && any(NO_SUCH_MODEL) => Kind::UnknownModel,
        // llama.cpp says this with a 500.
        _ if any(&["image input is not supported", "support image input"]) => Kind::Refused,
        300..400 | 404 | 405 => Kind::WrongAddress,
        408 | 409 | 500.. => Kind::Passing,
        // Groq checks the model's calls itself, and another sample may pass.
        _ if text.contains("tool_use_failed") => Kind::Passing,
        _ => Kind::Refused,
    }
}

fn message_in(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Array(errors) => errors.iter().find_map(message_in),
        // OpenRouter keeps the upstream provider's own words in `metadata.raw`.
        _ => ["/error", "/metadata/raw", "/message", "/detail"]
            .iter()
            .find_map(|at| message_in(error.pointer(at)?)),
    }
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = String::new();
    for word in words {
        // Cut between words, so that a key is either whole, and masked later, or absent.
        if line.len() + word.len() > MAX_MESSAGE {
            return line + "…";
        }
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    line
}

/// The number just after `marker`, and what follows it.
fn number_after<'a>(text: &'a str, marker: &str) -> Option<(f64, &'a str)> {
    let rest = text.split_once(marker)?.1.trim_start_matches([' ', '(', '"', ':']);
    let (digits, rest) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && !".,".contains(c)).unwrap_or(rest.len()));
    Some((digits.replace(',', "").trim_end_matches('.').parse().ok()?, rest))
}

fn window_in(text: &str) -> Option<u64> {
    let window = BEFORE_WINDOW.iter().find_map(|marker| number_after(text, marker))?.0 as u64;
    (window > 0).then_some(window)
}

fn seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

fn delay_in_headers(milliseconds: Option<&str>, after: Option<&str>) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(after?).ok()?;
        Some(jiff::Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    };
    let number = |text: Option<&str>| text?.parse::<f64>().ok();
    let given = number(milliseconds).map(|ms| ms / 1e3).or(number(after));
    given.and_then(seconds).or_else(until_date)
}

/// Reads "try again in 1m4.5s" and its like.
fn delay_in(text: &str) -> Option<Duration> {
    let markers = ["try again in", "retry in", "retry after", "retrydelay"];
    let (number, rest) = markers.iter().find_map(|marker| number_after(text, marker))?;
    let (mut total, mut next) = (0.0, Some((number, rest)));
    while let Some((number, rest)) = next {
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        total += number
            * match unit.trim_end_matches('s') {
                _ if unit == "ms" || unit.starts_with("milli") => 1e-3,
                "m" | "min" | "minute" => 60.0,
                "h" | "hour" => 3600.0,
                "d" | "day" => 86400.0,
                _ => 1.0,
            };
        next = number_after(rest, "").filter(|_| rest.starts_with(|c: char| c.is_ascii_digit()));
    }
    seconds(total)
}

#[cfg(test)]
mod tests;
