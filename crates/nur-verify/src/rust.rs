//! The tests in a Rust file that also holds code. It is read as tokens, which is enough to tell items
//! apart and does not depend on their layout.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Modules that are nested deeper count as code.
const MAX_DEPTH: usize = 32;
const KEYWORDS: &[&str] = &["fn", "mod", "struct", "enum", "trait", "static", "type", "macro_rules"];
const TEST_ATTRIBUTES: &[&str] =
    &["test", "rstest", "test_case", "quickcheck", "proptest", "wasm_bindgen_test"];

#[derive(Debug, Default)]
struct Item {
    range: Range<usize>,
    /// Each without spaces, as in `cfg(test)`. An inner one is an item of its own, and starts with `!`.
    attributes: Vec<String>,
    /// Such as `fn parse`.
    name: Option<String>,
    /// All of it but its comments and layout.
    tokens: String,
    /// Of a module that is written in place.
    body: Option<Scope>,
}

#[derive(Debug, Default)]
struct Scope {
    items: Vec<Item>,
    /// The offsets between which its items lie.
    start: usize,
    end: usize,
}

impl Scope {
    fn of_file(text: &str) -> Option<Self> {
        let scope = text.parse().ok().map(|tokens| Self::of(tokens, 0..text.len(), 0));
        // The lexer keeps each text that it has seen until it is told this.
        proc_macro2::extra::invalidate_current_thread_spans();
        scope
    }

    fn of(tokens: TokenStream, range: Range<usize>, depth: usize) -> Self {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut items = Vec::new();
        let mut start = 0;
        for position in 0..tokens.len() {
            if ends_item(&tokens[start..=position], tokens.get(position + 1)) {
                items.push(Item::of(&tokens[start..=position], depth));
                start = position + 1;
            }
        }
        Self { items, start: range.start, end: range.end }
    }

    /// The tokens of each test function, at any depth.
    fn cases(&self) -> Vec<&str> {
        let own = self.items.iter().filter(|item| item.is_case()).map(|item| item.tokens.as_str());
        own.chain(self.items.iter().flat_map(|item| &item.body).flat_map(Self::cases)).collect()
    }

    fn counterpart(&self, item: &Item) -> Option<&Item> {
        let same = self.items.iter().find(|other| other.tokens == item.tokens);
        same.or_else(|| self.items.iter().find(|other| item.name.is_some() && other.name == item.name))
    }
}

fn is_punctuation(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == mark)
}

fn ends_item(so_far: &[TokenTree], next: Option<&TokenTree>) -> bool {
    match (so_far, next) {
        ([hash, bang, TokenTree::Group(_)], _) if is_punctuation(hash, '#') && is_punctuation(bang, '!') => {
            true
        }
        ([.., TokenTree::Group(group)], next) if group.delimiter() == Delimiter::Brace => match next {
            Some(TokenTree::Punct(mark)) => mark.as_char() == '#',
            Some(TokenTree::Ident(word)) => word != "else" && word != "as",
            _ => true,
        },
        ([.., last], next) => is_punctuation(last, ';') || next.is_none(),
        ([], _) => false,
    }
}

impl Item {
    fn of(tokens: &[TokenTree], depth: usize) -> Self {
        let byte_range =
            |token: Option<&TokenTree>| token.map(|token| token.span().byte_range()).unwrap_or_default();
        let mut item = Self {
            range: byte_range(tokens.first()).start..byte_range(tokens.last()).end,
            ..Self::default()
        };
        let mut rest = tokens;
        loop {
            let (prefix, group, after) = match rest {
                [hash, TokenTree::Group(group), after @ ..] if is_punctuation(hash, '#') => {
                    ("", group, after)
                }
                [hash, _, TokenTree::Group(group), after @ ..] if is_punctuation(hash, '#') => {
                    ("!", group, after)
                }
                _ => break,
            };
            let attribute = group.stream().to_string().replace(' ', "");
            item.attributes.extend((!attribute.starts_with("doc=")).then(|| format!("{prefix}{attribute}")));
            rest = after;
        }
        let words: Vec<_> = rest
            .iter()
            .filter(|token| matches!(token, TokenTree::Ident(_)))
            .map(ToString::to_string)
            .collect();
        item.name =
            words.windows(2).find(|pair| KEYWORDS.contains(&pair[0].as_str())).map(|pair| pair.join(" "));
        item.tokens = item.attributes.join(" ") + &rest.iter().cloned().collect::<TokenStream>().to_string();
        if let Some(TokenTree::Group(group)) =
            rest.last().filter(|_| item.module().is_some() && depth < MAX_DEPTH)
        {
            let inside = group.span_open().byte_range().end..group.span_close().byte_range().start;
            item.body = Some(Scope::of(group.stream(), inside, depth + 1));
        }
        item
    }

    fn module(&self) -> Option<&str> {
        self.name.as_deref()?.strip_prefix("mod ")
    }

    fn is_case(&self) -> bool {
        let names =
            self.attributes.iter().filter_map(|attribute| attribute.split('(').next()?.rsplit("::").next());
        names.into_iter().any(|name| TEST_ATTRIBUTES.contains(&name)) || self.tokens.starts_with("proptest !")
    }

    fn is_test(&self) -> bool {
        let is_for_tests = |attribute: &String| {
            attribute == "cfg(test)"
                || attribute.starts_with("cfg(all(test,")
                // It can switch a whole file off.
                || attribute.starts_with("!cfg(")  && (attribute.contains("test") || attribute.contains("any()"))
        };
        self.is_case()
            || matches!(self.module(), Some("test" | "tests"))
            || self.attributes.iter().any(is_for_tests)
    }

    fn conditions(&self) -> Vec<&String> {
        self.attributes
            .iter()
            .filter(|attribute| attribute.starts_with("cfg") || attribute.starts_with("path"))
            .collect()
    }

    /// Whether all that sets it apart from `old` is more test functions.
    fn only_adds_to(&self, old: &Self) -> bool {
        let (Some(new_body), Some(old_body)) = (&self.body, &old.body) else {
            return self.tokens == old.tokens;
        };
        let is_kept = |item: &Item| new_body.counterpart(item).is_some_and(|now| now.only_adds_to(item));
        let is_harmless = |item: &Item| item.is_case() || old_body.counterpart(item).is_some();
        self.attributes == old.attributes
            && old_body.items.iter().all(is_kept)
            && new_body.items.iter().all(is_harmless)
    }
}

/// What a file's tests have come to.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Restored {
    /// The file with its old tests and no others.
    pub(crate) text: String,
    /// Whether more was done to its tests than adding some.
    pub(crate) is_edited: bool,
    /// The tokens of the tests that have no place any more, since their module has gone.
    pub(crate) homeless: Vec<String>,
}

struct Splice {
    range: Range<usize>,
    text: String,
}

struct Restorer<'a> {
    old_text: &'a str,
    holds_tests: &'a dyn Fn(&str) -> bool,
    splices: Vec<Splice>,
    restored: Restored,
}

/// `holds_tests` says whether a module's own file had tests and is still there. `None` if either text
/// is not Rust.
pub(crate) fn restore(old: &str, new: &str, holds_tests: &dyn Fn(&str) -> bool) -> Option<Restored> {
    let (old, new) = (old.trim_start_matches('\u{feff}'), new.trim_start_matches('\u{feff}'));
    let mut restorer =
        Restorer { old_text: old, holds_tests, splices: Vec::new(), restored: Restored::default() };
    restorer.restore(&Scope::of_file(old)?, &Scope::of_file(new)?);
    let Restorer { mut splices, mut restored, .. } = restorer;
    splices.sort_by_key(|splice| splice.range.start);
    // Two old items of one name may both have found the same new one.
    splices.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    restored.text = new.to_owned();
    for splice in splices.into_iter().rev() {
        restored.text.replace_range(splice.range, &splice.text);
    }
    let kept = examples(new);
    for (number, example) in examples(old).into_iter().filter(|example| !kept.contains(example)).enumerate() {
        let comment: String = example.iter().map(|line| format!("/// {line}\n")).collect();
        restored.text += &format!("\n{comment}#[cfg(doctest)]\npub struct EarlierExample{number};\n");
        restored.is_edited = true;
    }
    Some(restored)
}

/// The tokens of each test function in a file.
pub(crate) fn cases(text: &str) -> Vec<String> {
    Scope::of_file(text).map(|scope| scope.cases().into_iter().map(Into::into).collect()).unwrap_or_default()
}

impl Restorer<'_> {
    fn restore(&mut self, old: &Scope, new: &Scope) {
        for item in &old.items {
            let text = &self.old_text[item.range.clone()];
            let leads_to_tests = || match &item.body {
                Some(body) => !body.cases().is_empty(),
                None => item.module().is_some_and(self.holds_tests),
            };
            match (new.counterpart(item), &item.body) {
                (Some(now), _) if item.is_test() => {
                    self.restored.is_edited |= !now.only_adds_to(item);
                    self.splices.push(Splice { range: now.range.clone(), text: text.into() });
                }
                (Some(now), _) if now.conditions() != item.conditions() && leads_to_tests() => {
                    self.restored.is_edited = true;
                    match (&item.body, &now.body) {
                        (Some(body), Some(body_now)) => {
                            let header = &self.old_text[item.range.start..body.start];
                            self.splices
                                .push(Splice { range: now.range.start..body_now.start, text: header.into() });
                            self.restore(body, body_now);
                        }
                        _ => self.splices.push(Splice { range: now.range.clone(), text: text.into() }),
                    }
                }
                (Some(Item { body: Some(now), .. }), Some(body)) => self.restore(body, now),
                (None, _) if text.starts_with("#!") => {}
                (None, _) if item.is_test() || item.body.is_none() && leads_to_tests() => {
                    self.restored.is_edited = true;
                    self.splices.push(Splice { range: new.end..new.end, text: format!("\n{text}\n") });
                }
                (_, Some(body)) => self.restored.homeless.extend(body.cases().into_iter().map(Into::into)),
                (_, None) => {}
            }
        }
        for item in new.items.iter().filter(|item| old.counterpart(item).is_none()) {
            if item.is_test() {
                self.restored.is_edited |=
                    !item.is_case() && item.module().is_none() && !old.items.is_empty();
                self.splices.push(Splice { range: item.range.clone(), text: String::new() });
            } else if let Some(body) = &item.body {
                self.restore(&Scope::default(), body);
            }
        }
    }
}

/// The lines of each example in the documentation that is run, with its fences.
fn examples(text: &str) -> Vec<Vec<&str>> {
    let mut examples = Vec::new();
    let mut open: Option<Vec<&str>> = None;
    for line in text.lines().map(str::trim) {
        let Some(line) = line.strip_prefix("///").or(line.strip_prefix("//!")).map(str::trim) else {
            continue;
        };
        let is_fence = line.starts_with("```");
        match &mut open {
            Some(lines) => {
                lines.push(line);
                examples.extend(open.take_if(|_| is_fence));
            }
            None => open = is_fence.then(|| vec![line]),
        }
    }
    examples
        .retain(|lines| matches!(&lines[0][3..], "" | "rust" | "should_panic" | "compile_fail" | "no_run"));
    examples
}

/// Whether a file has `#[cfg(test)] mod name;`.
pub(crate) fn declares_for_tests(text: &str, name: &str) -> bool {
    let is_it = |item: &Item| item.module() == Some(name) && item.body.is_none() && item.is_test();
    text.contains(name) && Scope::of_file(text).is_some_and(|scope| scope.items.iter().any(is_it))
}
