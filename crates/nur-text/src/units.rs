//! Counts, times and lengths, as people read them.

/// `1 line`, `2 lines`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `40ms`, `1.2s`, `3m 05s`.
pub fn duration(ms: u64) -> String {
    match ms {
        0..1_000 => format!("{ms}ms"),
        1_000..10_000 => format!("{}.{}s", ms / 1_000, ms % 1_000 / 100),
        _ => seconds(ms / 1_000),
    }
}

/// `4s`, `3m 05s`, `1h 02m`.
pub fn seconds(total: u64) -> String {
    match total {
        0..60 => format!("{total}s"),
        60..3_600 => format!("{}m {:02}s", total / 60, total % 60),
        _ => format!("{}h {:02}m", total / 3_600, total % 3_600 / 60),
    }
}

/// At most the last `bytes` of a text.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
