//! Matching what a person typed against what is allowed.

use super::{Names, Shape};

/// A name without the differences that people do not mean: case, spaces, dashes and underscores.
fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}

/// The index of the choice that `text` spells.
pub(crate) fn choose(names: Names, text: &str) -> Result<usize, String> {
    let folded = fold(text.trim());
    names.iter().position(|spellings| spellings.iter().any(|name| fold(name) == folded)).ok_or_else(|| {
        let hint = did_you_mean(nearest(text, names.iter().copied().flatten().copied()));
        format!("must be {}, not `{text}`{hint}", Shape::Choice(names).allowed())
    })
}

/// The known name that `text` is most like, if it is like any.
pub(crate) fn nearest<'a>(text: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text: String = fold(text).chars().take(64).collect();
    let likeness = |name: &str| {
        let name = fold(name);
        let partial = text.len().min(name.len()) >= 4 && (name.contains(&text) || text.contains(&name));
        strsim::normalized_damerau_levenshtein(&text, &name).max(if partial { 0.6 } else { 0.0 })
    };
    let scored = known.into_iter().map(|name| (likeness(name), name)).filter(|(score, _)| *score >= 0.5);
    scored.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, name)| name)
}

pub(crate) fn did_you_mean(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
