//! Putting text into Markdown so that it stays text, whatever it holds.

/// A code span, on one line.
pub fn code(text: impl ToString) -> String {
    let text = text.to_string().replace('\n', " ");
    let ticks = ticks_around(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A fenced block, with its last line ended.
pub fn block(language: &str, text: &str) -> String {
    let ticks = ticks_around(text, 3);
    format!("{ticks}{language}\n{}\n{ticks}\n", text.trim_end())
}

fn ticks_around(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

/// A table. A cell's bars and line ends cannot break out of it.
pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    };
    [head.map(String::from), head.map(|_| "---".into())].into_iter().chain(rows).map(line).collect()
}

/// As in 128,000.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}
