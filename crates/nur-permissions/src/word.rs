//! What a word comes to once the shell has removed its quotes and expanded it.

use tree_sitter::Node;

/// Stands for text that is known only at run time. No real argument can hold it.
pub(crate) const HOLE: char = '\0';
const MAX_BRACE_WORDS: usize = 256;
const MAX_BRACE_CHARS: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Word {
    pub(crate) text: String,
    /// It has a `*`, `?` or `[` that the shell expands.
    pub(crate) is_glob: bool,
    /// It has a hole outside quotes, which may become several words.
    pub(crate) splits: bool,
}

impl Word {
    pub(crate) fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Any number of words, of any content.
    pub(crate) fn unknown() -> Self {
        Self { text: HOLE.into(), is_glob: false, splits: true }
    }

    pub(crate) fn has_hole(&self) -> bool {
        self.text.contains(HOLE)
    }

    /// Whether it could turn out to be a flag.
    pub(crate) fn is_wild(&self) -> bool {
        self.splits
            || self.text.starts_with(HOLE)
            || (self.text.starts_with('-') && !self.text.contains('=') && self.has_hole())
    }

    /// A word made from a piece of this one.
    pub(crate) fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), ..*self }
    }
}

/// A word before expansion: each character, and whether it was quoted.
#[derive(Clone, Default)]
pub(crate) struct Spelling(Vec<(char, bool)>);

impl Spelling {
    pub(crate) fn push_node(&mut self, node: Node<'_>, source: &str, home: &str) {
        self.push_quoted(node, source, home, false);
    }

    fn push_quoted(&mut self, node: Node<'_>, source: &str, home: &str, quoted: bool) {
        let text = &source[node.byte_range()];
        let inside = |opening: usize| text.get(opening..text.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "raw_string" => self.push_text(inside(1), true),
            "ansi_c_string" => self.push_text(&decode_escapes(inside(2)), true),
            "string" => self.push_string(node, source, home),
            "simple_expansion" | "expansion" if matches!(text, "$HOME" | "${HOME}") => {
                self.push_text(home, true)
            }
            "process_substitution" => self.push_text("/dev/fd/63", true),
            "simple_expansion" | "expansion" | "command_substitution" | "arithmetic_expansion" | "array" => {
                self.0.push((HOLE, quoted && !text.contains('@')));
            }
            "concatenation" | "command_name" | "translated_string" | "variable_assignment" => {
                for child in node.children(&mut node.walk()) {
                    let opens_translation =
                        child.kind() == "$" && source[child.end_byte()..].starts_with('"');
                    if !opens_translation {
                        self.push_quoted(child, source, home, quoted);
                    }
                }
            }
            "``" => {}
            _ => self.push_escaped(text, false),
        }
    }

    fn push_string(&mut self, node: Node<'_>, source: &str, home: &str) {
        let mut done = node.start_byte() + 1;
        for child in node.named_children(&mut node.walk()).filter(|child| child.kind() != "string_content") {
            // The grammar counts the blanks before an expansion as part of it.
            let start = child.end_byte() - source[child.byte_range()].trim_start().len();
            self.push_escaped(source.get(done..start).unwrap_or_default(), true);
            self.push_quoted(child, source, home, true);
            done = child.end_byte();
        }
        self.push_escaped(source.get(done..node.end_byte() - 1).unwrap_or_default(), true);
    }

    fn push_text(&mut self, text: &str, quoted: bool) {
        self.0.extend(text.chars().map(|c| (c, quoted)));
    }

    fn push_escaped(&mut self, text: &str, quoted: bool) {
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            match chars.next_if(|next| c == '\\' && (!quoted || "$`\"\\\n".contains(*next))) {
                Some('\n') => {}
                Some(escaped) => self.0.push((escaped, true)),
                None => self.0.push((c, quoted)),
            }
        }
    }

    /// The words that brace and tilde expansion make of it.
    pub(crate) fn expand(self, home: &str) -> Vec<Word> {
        let mut pending = vec![self];
        let mut words = Vec::new();
        while let Some(spelling) = pending.pop() {
            let has_braces = spelling.0.contains(&('{', false));
            if has_braces
                && (spelling.0.len() > MAX_BRACE_CHARS || pending.len() + words.len() > MAX_BRACE_WORDS)
            {
                return vec![Word::unknown()];
            }
            match spelling.alternatives() {
                Some(alternatives) => {
                    pending.extend(alternatives.into_iter().rev().filter(|word| !word.0.is_empty()))
                }
                None => words.push(spelling.into_word(home)),
            }
        }
        words
    }

    /// The choices of the first `{a,b}` to close. A range such as `{1..9}` becomes a hole.
    fn alternatives(&self) -> Option<Vec<Self>> {
        let mut open = Vec::new();
        for (at, &letter) in self.0.iter().enumerate() {
            match letter {
                ('{', false) => open.push(at),
                ('}', false) => {
                    let Some(start) = open.pop() else { continue };
                    let before = &self.0[..start];
                    let inside = &self.0[start + 1..at];
                    let after = &self.0[at + 1..];
                    let with = |choice: &[(char, bool)]| Self([before, choice, after].concat());
                    if inside.contains(&(',', false)) {
                        return Some(inside.split(|letter| *letter == (',', false)).map(with).collect());
                    } else if inside.windows(2).any(|pair| pair == [('.', false); 2]) {
                        return Some(vec![with(&[(HOLE, true)])]);
                    }
                }
                _ => {}
            }
        }
        None
    }

    pub(crate) fn into_word(self, home: &str) -> Word {
        let has = |c: char| self.0.contains(&(c, false));
        let mut text: String = self.0.iter().map(|(c, _)| c).collect();
        if self.0.first() == Some(&('~', false)) {
            match text.find('/').unwrap_or(text.len()) {
                1 => text.replace_range(..1, home),
                end => text.replace_range(..end, &HOLE.to_string()),
            }
        }
        Word { text, is_glob: has('*') || has('?') || (has('[') && has(']')), splits: has(HOLE) }
    }
}

/// The text of `$'…'`. An escape that is not known becomes a hole.
fn decode_escapes(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let Some(kind) = after.chars().next() else { return decoded };
        let (skip, radix, most) = match kind {
            'x' => (1, 16, 2),
            'u' => (1, 16, 4),
            'U' => (1, 16, 8),
            '0'..='7' => (0, 8, 3),
            _ => (kind.len_utf8(), 10, 0),
        };
        let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        decoded.push(match kind {
            'n' => '\n',
            't' => '\t',
            'r' => '\r',
            '\\' | '\'' | '"' => kind,
            _ => (u8::from_str_radix(&after[skip..skip + digits], radix).ok().filter(u8::is_ascii))
                .map_or(HOLE, char::from),
        });
        rest = &after[skip + digits..];
    }
    decoded + rest
}

/// The commands that text would hold if it were shell code, read with no regard for grammar.
/// This serves to find what is denied, never to allow.
pub(crate) fn loose_commands(text: &str) -> Vec<Vec<Word>> {
    let plain = text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
    let words = |piece: &str| -> Vec<Word> {
        let words = piece.split(|c: char| c.is_whitespace() || ",[]{}!".contains(c));
        words.filter(|word| !word.is_empty()).map(Word::literal).collect()
    };
    plain
        .split([';', '|', '&', '\n', '(', ')', '`', '<', '>'])
        .map(words)
        .filter(|words| !words.is_empty())
        .collect()
}
