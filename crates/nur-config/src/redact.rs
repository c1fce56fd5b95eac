//! Finding keys inside the text of a setting, such as a command line or a URL.

use url::Url;

pub(crate) const MASK: &str = "********";
/// A run of letters and digits this long is no word, name or date.
const MIN_RANDOM_RUN: usize = 20;
const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_",
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AIza",
    "AKIA",
    "hf_",
    "tvly-",
];

/// Masks each word that follows the name of a secret, or that looks like a key. A path, a variable
/// and anything with shell syntax in it are never masked, so masking cannot hide what a command does.
pub(crate) fn mask_words(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut announces_secret = false;
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        if !word.is_empty() {
            let is_scheme =
                ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
            let is_value = announces_secret && !is_scheme && is_plain(word) && !word.starts_with('-');
            shown += &if is_value { MASK.into() } else { mask_word(word) };
            let is_name = word.starts_with("--") || word.ends_with([':', '=']);
            let takes_value = is_name && names_a_secret(word) && (word.ends_with('=') || !word.contains('='));
            announces_secret = takes_value || (is_scheme && announces_secret) || word == "Bearer";
        }
        let separator = &piece[word.len()..];
        // An assignment with nothing after it takes no value: what follows is the command.
        announces_secret &= !(word.ends_with('=') && separator.contains(char::is_whitespace));
        shown += separator;
    }
    shown
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | ',' | ';')
}

fn is_plain(word: &str) -> bool {
    !word.starts_with(['/', '.', '~'])
        && !word.contains("://")
        && !word.contains(|c| "$`|&<>(){}".contains(c))
}

fn mask_word(word: &str) -> String {
    match word.split_once(['=', ':']) {
        Some((_, rest)) if rest.starts_with("//") => mask_url(word),
        Some((name, value)) if !value.is_empty() => {
            let head = &word[..=name.len()];
            let value = if names_a_secret(name) && is_plain(value) { MASK.into() } else { mask_key(value) };
            format!("{head}{}", mask_url(&value))
        }
        _ => mask_key(word),
    }
}

fn mask_key(word: &str) -> String {
    let has_prefix = word.len() >= 12 && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    let is_random = |run: &str| {
        run.len() >= MIN_RANDOM_RUN
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    };
    let is_token = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+=".contains(c));
    let is_key = is_token && (has_prefix || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random));
    if is_key { MASK.into() } else { word.into() }
}

/// A URL without its password, or the keys in its path and query. Other text is unchanged.
pub fn mask_url(text: &str) -> String {
    let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return text.into() };
    let looks_like_key = |part: &&str| mask_key(part) == MASK;
    let parameters = url.query().into_iter().flat_map(|query| query.split('&'));
    let named = parameters.filter_map(|pair| pair.split_once('='));
    let keys = named.filter(|(name, value)| names_a_secret(name) || looks_like_key(value));
    let in_path = url.path().split(['/', ':']).chain([url.username()]).filter(looks_like_key);
    let secrets = (keys.map(|(_, value)| ("=", value)))
        .chain(url.password().map(|password| (":", password)))
        .chain(in_path.map(|part| ("", part)));
    secrets
        .filter(|(_, secret)| !secret.is_empty() && !secret.contains('$'))
        .fold(text.into(), |text: String, (mark, secret)| {
            text.replace(&format!("{mark}{secret}"), &format!("{mark}{MASK}"))
        })
}

/// The host of a URL, with its port.
pub fn host_of(url: &str) -> String {
    Url::parse(url)
        .map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].into())
        .unwrap_or_default()
}

pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = ["key", "token", "secret", "password", "passwd", "authorization", "cookie", "credential"];
    let has_short_word =
        name.split(|c: char| !c.is_alphanumeric()).any(|word| ["auth", "pat", "pass"].contains(&word));
    !["api_key_env", "api_key_command"].contains(&name.as_str())
        && (has_short_word || words.iter().any(|word| name.contains(word)))
}
