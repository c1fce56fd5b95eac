//! How long a server asks to be left alone.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;

use super::number_after;

/// Smaller numbers count from now, and larger ones from 1970.
const MIN_EPOCH_SECONDS: f64 = 1e9;
const MIN_EPOCH_MILLISECONDS: f64 = 1e12;

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

pub(super) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let milliseconds = header(headers, "retry-after-ms").and_then(|text| text.parse::<f64>().ok());
    milliseconds.and_then(|ms| seconds(ms / 1e3)).or_else(|| moment(header(headers, "retry-after")?))
}

/// When the last of the spent allowances comes back. Each has headers such as
/// `x-ratelimit-remaining-tokens` and `x-ratelimit-reset-tokens`.
pub(super) fn until_reset(headers: &HeaderMap) -> Option<Duration> {
    let resets = headers
        .keys()
        .map(|name| name.as_str())
        .filter(|name| name.contains("ratelimit") && name.contains("reset"));
    let is_spent =
        |name: &&str| header(headers, &name.replace("reset", "remaining")).is_none_or(|left| left == "0");
    resets.filter(is_spent).filter_map(|name| moment(header(headers, name)?)).max()
}

/// Reads "try again in 1m4.5s" and its like.
pub(super) fn in_text(text: &str) -> Option<Duration> {
    let markers = ["try again in", "retry in", "retry after", "retrydelay", "resets_in_seconds", "resets in"];
    let span = markers.iter().find_map(|marker| span(text.split_once(marker)?.1));
    span.or_else(|| moment(text.split_once("resets_at")?.1.split_whitespace().next()?))
}

/// A span, a date, or a number of seconds from now or from 1970.
fn moment(text: &str) -> Option<Duration> {
    let until = |time| Timestamp::now().duration_until(time).try_into().unwrap_or_default();
    match text.parse::<f64>() {
        Ok(number) if number >= MIN_EPOCH_MILLISECONDS => {
            Timestamp::from_millisecond(number as i64).ok().map(until)
        }
        Ok(number) if number >= MIN_EPOCH_SECONDS => Timestamp::from_second(number as i64).ok().map(until),
        Ok(number) => seconds(number),
        Err(_) => {
            let date =
                text.parse().or_else(|_| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text));
            date.ok().map(until).or_else(|| span(text))
        }
    }
}

fn span(text: &str) -> Option<Duration> {
    let mut next = Some(number_after(text, "")?);
    let mut total = 0.0;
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

fn seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}
