//! Text that a model copied together with the line numbers that it was shown.

const SEPARATORS: [&str; 6] = ["\t", "→", " | ", "|", ": ", ":"];

/// `old` and `new` without their numbers, if every line of `old` has the next number.
pub(super) fn strip(old: &str, new: &str) -> Option<(String, String)> {
    let separator = SEPARATORS.into_iter().find(|separator| {
        let numbers: Option<Vec<_>> = old.lines().map(|line| Some(split(line, separator)?.0)).collect();
        numbers.is_some_and(|numbers| numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])))
    })?;
    // The new text may have numbers on some lines, or on none.
    let is_numbered =
        |text: &str| text.lines().any(|line| split(line, separator).is_some() && line.contains(separator));
    let bare = |text: &str| {
        let lines = text
            .split('\n')
            .map(|line| split(line, separator).filter(|_| is_numbered(text)).map_or(line, |(_, rest)| rest));
        lines.collect::<Vec<_>>().join("\n")
    };
    is_numbered(old).then(|| (bare(old), bare(new)))
}

/// An empty line may have lost its separator.
fn split<'a>(line: &'a str, separator: &str) -> Option<(u64, &'a str)> {
    let (number, rest) = line.split_once(separator).unwrap_or((line, ""));
    Some((number.trim_start_matches(' ').parse().ok()?, rest))
}
