//! What went wrong with one attempt, read from whatever shape the server gave it.

mod delay;
mod words;

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use self::words::Words;

const MAX_MESSAGE: usize = 600;
const OVERLOADED: u16 = 529;

/// The fields in which a server speaks for itself. Others may repeat the request or the model's
/// output, in which any word can be found.
const PROSE_FIELDS: [&str; 8] =
    ["error", "message", "msg", "detail", "details", "metadata", "raw", "status_msg"];
const LABELLED_FIELDS: [&str; 12] = [
    "code",
    "type",
    "status",
    "param",
    "loc",
    "reason",
    "error_code",
    "error_type",
    "n_ctx",
    "retryDelay",
    "resets_at",
    "resets_in_seconds",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    RateLimit,
    /// The service is up, and too busy.
    Overloaded,
    Server,
    /// The connection ended before the reply did.
    Dropped,
    Silence,
    Unreachable,
    /// The reply cannot be used, and another sample may do.
    BadReply,
    Overflow {
        window: Option<u64>,
    },
    BadKey,
    /// No key could be had. The message says it all.
    NoKey,
    Quota,
    UnknownModel,
    /// Nothing at this address speaks this wire.
    WrongAddress,
    /// The server no longer has the response that a request continues.
    LostResponse,
    /// The server no longer accepts reasoning that it gave out.
    BadReasoning,
    /// A filter objects to something in the conversation.
    Filtered,
    /// The server will not take this request as it is.
    Refused,
    /// No change to the request would help, or should be tried.
    Blocked,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) kind: Kind,
    /// One line.
    pub(crate) message: String,
    /// All that the server said of its own, in lower case.
    pub(crate) text: String,
    pub(crate) status: Option<u16>,
    /// How long the server asked to be left alone.
    pub(crate) delay: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), text: String::new(), status: None, delay: None }
    }

    pub(crate) fn bad_reply(message: impl AsRef<str>) -> Self {
        Self::new(Kind::BadReply, one_line(message.as_ref()))
    }

    pub(crate) fn cut_short() -> Self {
        Self::new(Kind::Dropped, "the reply ended before it was complete")
    }

    pub(crate) fn silence(limit: Duration) -> Self {
        Self::new(Kind::Silence, format!("nothing arrived for {} s", limit.as_secs_f64()))
    }

    pub(crate) fn transport(error: &reqwest::Error) -> Self {
        Self::new(
            if error.is_connect() { Kind::Unreachable } else { Kind::Dropped },
            nur_http::root_cause(error),
        )
    }

    /// An error that came after the server had said 200, or over a WebSocket.
    pub(crate) fn in_stream(error: &Value) -> Self {
        let inner = error.get("error").unwrap_or(error);
        let text = own_words(error);
        let stated = [&error["status"], &inner["code"]].into_iter().filter_map(Value::as_u64);
        let stated =
            stated.filter_map(|code| u16::try_from(code).ok()).find(|code| (400..600).contains(code));
        let status = stated.unwrap_or_else(|| implied_status(&text));
        let named = inner["headers"].as_object().into_iter().flatten();
        let headers =
            named.filter_map(|(name, value)| Some((name.parse().ok()?, value.as_str()?.parse().ok()?)));
        let message = message_in(error).unwrap_or_else(|| "the server gave up on the reply".into());
        Self { status: None, ..Self::classified(status, &headers.collect(), text, &message) }
    }

    /// MiniMax's error, which comes in a 200 with a code of its own.
    pub(crate) fn in_base_response(base: &Value) -> Option<Self> {
        let status = match base["status_code"].as_u64()? {
            0 => return None,
            1002 | 1039 => 429,
            1004 | 2049 => 401,
            1008 => 402,
            1000 | 1001 | 1013 | 1024 | 1033 => 500,
            _ => 400,
        };
        let message = base["status_msg"].as_str().unwrap_or_default();
        Some(Self { status: None, ..Self::classified(status, &HeaderMap::new(), own_words(base), message) })
    }

    pub(crate) fn http(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let is_page = body.trim_start().starts_with('<');
        let (text, said) = match serde_json::from_str(body) {
            Ok(error) => (own_words(&error), message_in(&error).unwrap_or_else(|| body.into())),
            Err(_) if is_page => Default::default(),
            Err(_) => (body.to_lowercase(), body.into()),
        };
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let message = match header("location") {
            Some(target) => format!("it has moved to {}", target.split('?').next().unwrap_or(target)),
            None => said,
        };
        let mut failure = Self::classified(status, headers, text, &message);
        failure.kind = match (failure.kind, header("x-should-retry")) {
            (Kind::RateLimit | Kind::Overloaded | Kind::Server, Some("false")) => Kind::Blocked,
            (Kind::Refused, Some("true")) => Kind::Server,
            (Kind::Quota, _) if status == 402 && failure.delay.is_some() => Kind::RateLimit,
            // A firewall in front of the API has found something in the conversation.
            (Kind::Refused, _) if status == 403 && is_page => Kind::Filtered,
            (kind, _) => kind,
        };
        failure
    }

    fn classified(status: u16, headers: &HeaderMap, text: String, message: &str) -> Self {
        let kind = classify(status, &text);
        let reset = || delay::until_reset(headers).filter(|_| kind == Kind::RateLimit);
        let delay = delay::in_headers(headers).or_else(|| delay::in_text(&text)).or_else(reset);
        Self { kind, message: one_line(message), text, status: Some(status), delay }
    }

    /// One request needs more than a whole minute's tokens.
    pub(crate) fn is_over_allowance(&self) -> bool {
        is_over_allowance(&self.text)
    }

    /// Servers repeat keys in their errors.
    pub(crate) fn redact(&mut self, secret: &str) {
        /// Anything shorter is a placeholder, and masking it would garble the message.
        const MIN_SECRET: usize = 6;
        if secret.trim().len() >= MIN_SECRET {
            self.message = self.message.replace(secret.trim(), "[key]");
        }
    }
}

fn has(text: &str, words: Words) -> bool {
    words.iter().any(|word| text.contains(word))
}

fn is_over_allowance(text: &str) -> bool {
    text.contains("request too large for")
}

/// The status that an error inside a stream would have had by itself.
fn implied_status(text: &str) -> u16 {
    if text.contains("overloaded_error") {
        OVERLOADED
    } else if text.contains("authentication_error") {
        401
    } else if [words::FINAL, words::FILTERED, words::BLOCKED].into_iter().any(|words| has(text, words)) {
        400
    } else {
        500
    }
}

fn classify(status: u16, text: &str) -> Kind {
    let any = |words| has(text, words);
    let is_throttle = any(words::THROTTLE) && !text.contains("free allocated");
    let allowance = || number_after(text, "limit ").map(|(limit, _)| limit as u64);
    match status {
        _ if any(words::BAD_SAMPLE) => Kind::BadReply,
        _ if any(words::LOST_RESPONSE) => Kind::LostResponse,
        _ if text.contains("websocket_connection_limit") => Kind::Dropped,
        _ if is_over_allowance(text) => Kind::Overflow { window: allowance() },
        _ if status == 402 || (any(words::QUOTA) && !is_throttle) => Kind::Quota,
        _ if status == 429 || is_throttle || (status != 413 && any(words::RATE_LIMIT)) => Kind::RateLimit,
        _ if status == 413 || any(words::OVERFLOW) => Kind::Overflow { window: window_in(text) },
        401 => Kind::BadKey,
        400..500 if any(words::BLOCKED) => Kind::Blocked,
        400..500 if any(words::FILTERED) => Kind::Filtered,
        400 | 403 if any(words::BAD_KEY) && !text.contains("schema") => Kind::BadKey,
        400 | 404 | 422 if any(words::BAD_REASONING) => Kind::BadReasoning,
        _ if any(words::UNSUPPORTED) => Kind::Refused,
        404 if text.contains("deploymentnotfound") || text.contains("no endpoints found for") => {
            Kind::UnknownModel
        }
        400 | 404 | 422 if text.contains("model") && any(words::NO_SUCH_MODEL) => Kind::UnknownModel,
        300..400 | 404 | 405 | 501 => Kind::WrongAddress,
        OVERLOADED => Kind::Overloaded,
        408 | 409 | 500.. => Kind::Server,
        _ => Kind::Refused,
    }
}

/// What the server says for itself in an error, in lower case.
fn own_words(error: &Value) -> String {
    let mut words = String::new();
    gather(error, &mut words);
    words.to_lowercase()
}

fn gather(value: &Value, words: &mut String) {
    match value {
        // Gateways pass on the error of the host behind them as a string of JSON.
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ Value::Object(_)) => gather(&inner, words),
            _ => words.extend([text.split("failed_generation").next().unwrap_or(text), " "]),
        },
        Value::Number(number) => words.extend([number.to_string().as_str(), " "]),
        Value::Array(values) => values.iter().for_each(|value| gather(value, words)),
        Value::Object(fields) => {
            for (name, value) in fields {
                if LABELLED_FIELDS.contains(&name.as_str()) {
                    words.extend([name, " "]);
                    gather(value, words);
                } else if PROSE_FIELDS.contains(&name.as_str()) {
                    gather(value, words);
                }
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn message_in(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Array(errors) => errors.iter().find_map(message_in),
        // OpenRouter keeps the upstream provider's own words in `metadata.raw`.
        _ => ["/error", "/metadata/raw", "/message", "/detail", "/msg"]
            .iter()
            .find_map(|at| message_in(error.pointer(at)?)),
    }
}

pub(crate) fn one_line(text: &str) -> String {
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

/// The first number that comes just after `marker`, and what follows it.
pub(crate) fn number_after<'a>(text: &'a str, marker: &str) -> Option<(f64, &'a str)> {
    let number = |rest: &'a str| {
        let rest = rest.trim_start_matches([' ', '(', '"', ':']);
        let end = rest.find(|c: char| !c.is_ascii_digit() && !".,".contains(c)).unwrap_or(rest.len());
        let (digits, rest) = rest.split_at(end);
        Some((digits.replace(',', "").trim_end_matches('.').parse().ok()?, rest))
    };
    if marker.is_empty() { number(text) } else { text.split(marker).skip(1).find_map(number) }
}

fn window_in(text: &str) -> Option<u64> {
    let window = words::BEFORE_WINDOW.iter().find_map(|marker| number_after(text, marker))?.0 as u64;
    (window > 0).then_some(window)
}

#[cfg(test)]
mod tests;
