//! Making an event's text safe for a terminal.

/// The visible stand-in for a character that would command the terminal or reorder a line.
pub fn stand_in(c: char) -> Option<char> {
    match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        '\x7f' => Some('␡'),
        '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('\u{fffd}'),
        _ => None,
    }
}

/// `text` with a [`stand_in`] for every such character but line ends and tabs.
pub fn printable(text: &str) -> String {
    let shown = |c| if matches!(c, '\n' | '\t') { c } else { stand_in(c).unwrap_or(c) };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}
