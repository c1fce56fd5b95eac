//! From text to the words that it is searched by.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Anything longer is data, such as a hash or base64.
const MAX_IDENTIFIER_BYTES: usize = 100;

/// They say nothing of what a question is about.
const FILLER: &str = "a about an and any are as at be been but by can could did do does for from had has have how i if \
    in into is it its me my of on or our please s should so t that the their them then there these they this to was we \
    were what when where which who why will with would you your";

/// The hash of a word's stem.
pub(crate) type Term = u32;

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_alphanumeric() || c == '_' || (!c.is_ascii() && is_combining_mark(c));
    text.split(move |c| !is_part(c)).filter(|name| name.len() <= MAX_IDENTIFIER_BYTES || !name.is_ascii())
}

/// Scripts that are written without spaces, where each character counts as a word.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// `parseHTTPHeader2` has `parse`, `HTTP`, `Header` and `2`.
fn parts(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let mut chars = rest.char_indices().peekable();
        let (_, mut previous) = chars.next()?;
        let mut end = rest.len();
        while let Some((at, c)) = chars.next() {
            let starts_word = c.is_uppercase()
                && (previous.is_lowercase() || chars.peek().is_some_and(|(_, next)| next.is_lowercase()));
            let changes_kind = c.is_ascii_digit() != previous.is_ascii_digit();
            if c == '_' || starts_word || changes_kind || stands_alone(c) || stands_alone(previous) {
                end = at;
                break;
            }
            previous = c;
        }
        let part;
        (part, rest) = rest.split_at(end);
        Some(part)
    })
}

/// Appends `word` in lower case and without accents.
fn fold(word: &str, into: &mut String) {
    if word.is_ascii() {
        into.extend(word.chars().map(|c| c.to_ascii_lowercase()));
    } else {
        into.extend(word.nfd().filter(|&c| !is_combining_mark(c)).flat_map(char::to_lowercase));
    }
}

/// The words of `text`, folded, with identifiers taken apart and punctuation left out.
#[cfg(feature = "embeddings")]
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    identifiers(text).flat_map(parts).map(|part| {
        let mut word = String::new();
        fold(part, &mut word);
        word
    })
}

/// Cuts the commonest English endings, so that `parse`, `parser` and `parsing` meet.
fn stem(word: &str) -> &str {
    fn cut<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        let stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
        stems.into_iter().find(|stem| stem.len() >= 3).unwrap_or(word)
    }
    let single = if word.ends_with("ss") { word } else { cut(word, &["s"]) };
    let root = cut(cut(single, &["ing", "ment", "ion", "ed", "er", "or", "ly"]), &["ie", "e", "y", "i"]);
    match root.as_bytes() {
        [_, _, .., before, last] if before == last && last.is_ascii_alphabetic() => &root[..root.len() - 1],
        _ => root,
    }
}

/// FNV-1a, which is the same on every machine and in every version.
fn term(word: &str) -> Term {
    stem(word).bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Each word of `text`, and each compound identifier as a whole, so that its exact name ranks first.
pub(crate) fn for_each_term(text: &str, mut visit: impl FnMut(Term)) {
    let mut whole = String::new();
    for identifier in identifiers(text) {
        whole.clear();
        let mut last = 0;
        for part in parts(identifier) {
            last = whole.len();
            fold(part, &mut whole);
            visit(term(&whole[last..]));
        }
        if last > 0 {
            visit(term(&whole));
        }
    }
}

pub(crate) fn has_any(text: &str, terms: &[Term]) -> bool {
    let mut found = false;
    for_each_term(text, |term| found |= terms.contains(&term));
    found
}

/// The distinct terms of a question, without its filler.
pub(crate) fn query_terms(query: &str) -> Vec<Term> {
    let is_filler = |word: &&str| FILLER.split(' ').any(|filler| filler.eq_ignore_ascii_case(word));
    let mut terms = Vec::new();
    for word in identifiers(query).filter(|word| !is_filler(word)) {
        for_each_term(word, |term| terms.push(term));
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_comes_apart_at_its_words() {
        for (identifier, expected) in [
            ("parseHTTPHeader2", "parse HTTP Header 2"),
            ("__init__", "init"),
            ("MAX_RETRY", "MAX RETRY"),
            ("ÉtatCivil", "État Civil"),
            ("设置key", "设 置 key"),
        ] {
            assert_eq!(parts(identifier).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn spellings_of_the_same_words_have_the_same_terms() {
        for (one, other) in [
            ("parseHttpHeader", "parse_http_header"),
            ("Where is the parser?", "parsing"),
            ("retries", "retry"),
            ("classes", "class"),
            ("running deployments", "deploy run"),
            ("Caf\u{e9}", "cafe\u{301}"),
        ] {
            assert_eq!(query_terms(one), query_terms(other), "{one}");
        }
    }
}
