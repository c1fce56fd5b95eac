//! Finding `@name` in what the person typed. A view's suggestions and the session both go by this.

/// The second is what a Chinese or Japanese keyboard gives.
const SIGNS: [char; 2] = ['@', '＠'];
/// What may follow a name without being part of it.
const PUNCTUATION: &str = ".,;:!?)]}>'\"`";
/// The endings of files that people attach, and that no decorator has.
const DOCUMENTS: [&str; 9] = ["png", "jpg", "jpeg", "gif", "webp", "pdf", "md", "txt", "ipynb"];
/// No path that a person types is longer, in bytes.
const LONGEST_NAME: usize = 1024;

/// A mention, whose end may be in doubt: `@a.md,` and `@a.mdを見て` both name `a.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypedMention<'a> {
    /// The offset of its `@`.
    pub start: usize,
    /// Up to the next space, or between quotes.
    pub word: &'a str,
    /// Whether the text ends within it.
    pub is_open: bool,
    is_quoted: bool,
}

impl<'a> TypedMention<'a> {
    /// Each `@` that does not continue a word, as that of an e-mail address does.
    pub fn all(text: &'a str) -> impl Iterator<Item = Self> {
        let starts_mention = |at: usize| {
            let before = text[..at].chars().next_back();
            before.is_none_or(|c| c.is_whitespace() || "([{\"',;:".contains(c) || needs_no_space(c))
        };
        let signs = text.match_indices(SIGNS).filter(move |&(at, _)| starts_mention(at));
        signs.map(|(start, sign)| {
            let rest = &text[start + sign.len()..];
            let rest = &rest[..rest.floor_char_boundary(LONGEST_NAME)];
            let is_quoted = rest.starts_with('"');
            let rest = &rest[usize::from(is_quoted)..];
            let end = if is_quoted { rest.find(['"', '\n']) } else { rest.find(char::is_whitespace) };
            let is_open = end.is_none() && text.len() - start < LONGEST_NAME;
            Self { start, word: &rest[..end.unwrap_or(rest.len())], is_open, is_quoted }
        })
    }

    /// As the address of a resource, which cannot be looked for as a file can.
    pub fn address(self) -> &'a str {
        let is_break = |c: char| needs_no_space(c) && !c.is_alphanumeric();
        let word = self.word.split(is_break).next().unwrap_or_default();
        if self.is_quoted { self.word } else { word.trim_end_matches(|c| PUNCTUATION.contains(c)) }
    }

    /// As opposed to `@someone`, `@app.route`, `@types/node` or `@server:resource`.
    pub fn looks_like_a_file(self) -> bool {
        let name = self.address().to_lowercase();
        let Some((_, ending)) = name.rsplit_once('.').filter(|_| !name.contains([':', '@'])) else {
            return false;
        };
        name.contains('/') && !ending.contains('/') || DOCUMENTS.contains(&ending)
    }

    /// What it may name, the longest first. The first that exists is the one meant.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        let Self { word, is_quoted, .. } = self;
        let may_end_at = move |&(at, c): &(usize, char)| {
            let continues = |c: char| c.is_alphanumeric() && !needs_no_space(c);
            // The dot of `a.md` ends no sentence, but the apostrophe of `a.md's` ends a name.
            let is_inside = c == '.' && word[at + 1..].starts_with(continues);
            !is_quoted && (needs_no_space(c) || (PUNCTUATION.contains(c) && !is_inside))
        };
        let shorter = word.char_indices().rev().filter(may_end_at).map(move |(at, _)| &word[..at]);
        let is_name = |name: &&str| !name.trim_matches(['.', '/', '~']).is_empty();
        [word].into_iter().filter(|word| !word.is_empty()).chain(shorter.filter(is_name))
    }
}

/// Whether a name may touch this character: Chinese, Japanese, Korean, Thai and their neighbours, or
/// punctuation beyond ASCII.
fn needs_no_space(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2010}'..='\u{205e}' | '\u{2e80}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}' | '\u{fe30}'..='\u{fe6f}' | '\u{ff00}'..='\u{ffef}' | '\u{20000}'..='\u{3ffff}'
        | '«' | '»' | '،' | '؟' | '।')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_however_the_sentence_goes_on() {
        let files = ["a.md", "a", "src/b", "my notes.md", "文档.md", "example.com", "/", "."];
        for (text, expected) in [
            ("@a.md, me@example.com (@src/b) and\n@\"my notes.md\"", &["a.md", "src/b", "my notes.md"][..]),
            ("看看 @a.md，然后修改", &["a.md"]),
            ("看看@a.md和@文档.md。", &["a.md", "文档.md"]),
            ("「＠a.md」を読んで", &["a.md"]),
            ("@a.md를 봐, ดู@src/bหน่อย", &["a.md", "src/b"]),
            ("@a.md's title, @a.md:12", &["a.md", "a.md"]),
            ("@a.rs @a.mdx josé@example.com @/没有 @...", &[]),
        ] {
            let named =
                TypedMention::all(text).filter_map(|mention| mention.names().find(|n| files.contains(n)));
            assert_eq!(named.collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
