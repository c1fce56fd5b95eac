//! Styled text, and how it is fitted to a width.

mod harmless;
mod line;
mod style;
mod wrap;

pub(crate) use harmless::{cells, printed, width};
pub(crate) use line::{Flow, Line};
pub(crate) use style::Style;
pub(crate) use wrap::{Row, breaks, last_rows, rows};

/// `1 line`, `2 lines`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `40ms`, `1.2s`, `3m 05s`.
pub(crate) fn duration(ms: u64) -> String {
    match ms {
        0..1_000 => format!("{ms}ms"),
        1_000..10_000 => format!("{}.{}s", ms / 1_000, ms % 1_000 / 100),
        _ => seconds(ms / 1_000),
    }
}

/// `4s`, `3m 05s`, `1h 02m`.
pub(crate) fn seconds(total: u64) -> String {
    match total {
        0..60 => format!("{total}s"),
        60..3_600 => format!("{}m {:02}s", total / 60, total % 60),
        _ => format!("{}h {:02}m", total / 3_600, total % 3_600 / 60),
    }
}

/// At most the last `bytes` of a text.
pub(crate) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
