//! Walks the syntax tree, and lists what it finds in the order of the text.
//!
//! The grammar was made for editors, and in a few corners it reads text otherwise than bash does.
//! Each of those is checked for, and reported as [`Kind::Opaque`].

use std::collections::{BTreeMap, HashMap};

use tree_sitter::Node;

use super::{
    MAX_NESTING, TooComplex,
    here_documents::{self, Document, Lifted},
    parser::Parser,
};
use crate::{
    programs::Use,
    word::{HOLE, Spelling, Word},
};

#[rustfmt::skip]
const NESTING: &[&str] = &[
    "subshell", "compound_statement", "command_substitution", "process_substitution", "expansion",
    "arithmetic_expansion", "if_statement", "do_group", "case_statement", "parenthesized_expression",
];
/// Where a line break ends a command, and so begins the body of a here-document.
#[rustfmt::skip]
const BETWEEN_COMMANDS: &[&str] = &[
    "program", "list", "pipeline", "subshell", "compound_statement", "command_substitution", "do_group",
    "process_substitution", "if_statement", "elif_clause", "else_clause", "while_statement", "case_item",
    "case_statement",
];
/// How many closing brackets are tried for a `$(` in a here-document.
const MAX_CLOSING_BRACKETS: usize = 16;
const LITERALS: &[&str] = &["word", "string_content", "regex", "extglob_pattern"];

pub(super) struct Step {
    pub(super) kind: Kind,
    pub(super) position: Position,
}

pub(super) enum Kind {
    /// `input` is the text of a here-document or here-string. `words` may be empty.
    Command {
        assignments: Vec<Word>,
        words: Vec<Word>,
        input: Option<Word>,
    },
    Redirect(Use, Word),
    /// Code to parse in its own right, such as that between backquotes.
    Code(String),
    /// The text of a pipeline, for rules that span its commands.
    Pipeline(String),
    /// Something that runs no hidden command, but whose effect cannot be told.
    Unclear(String),
    /// Text that may run any command.
    Opaque(String),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub(super) depth: usize,
    /// Steps share this when `&&` joins them, so a `cd` among them holds for those that follow.
    pub(super) chain: usize,
    pub(super) is_piped: bool,
    /// It runs in the outermost shell, whatever came before.
    pub(super) is_certain: bool,
    pub(super) is_in_command: bool,
    /// The offset at which the nearest substitution around it ends.
    pub(super) substitution_end: Option<usize>,
}

pub(super) fn steps(
    parser: &Parser,
    original: &str,
    home: &str,
    outer: Position,
) -> Result<Vec<Step>, TooComplex> {
    let Lifted { source, documents } = &here_documents::lift(original);
    let tree = parser.parse(source)?;
    let mut walk = Walk {
        parser,
        source,
        home,
        documents,
        confirmed: 0,
        root: tree.root_node(),
        steps: Vec::new(),
        trailing: HashMap::new(),
        is_misread: false,
    };
    let mut pending = vec![(tree.root_node(), Position { substitution_end: None, ..outer })];
    while let Some((node, position)) = pending.pop() {
        if position.depth > MAX_NESTING {
            return Err(TooComplex::Deep);
        }
        if walk.visit(node, position) {
            pending.extend(children(node, position).into_iter().rev());
        }
    }
    if walk.is_misread
        || walk.confirmed < documents.len()
        || hides_code(source)
        || tree.root_node().has_error()
    {
        walk.steps.push(Step { kind: Kind::Opaque(original.into()), position: outer });
    }
    Ok(walk.steps)
}

fn children(node: Node<'_>, position: Position) -> Vec<(Node<'_>, Position)> {
    let all: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
    let kind = node.kind();
    let keeps_chain = match kind {
        "list" => all.iter().any(|child| child.kind() == "&&"),
        _ => matches!(kind, "redirected_statement" | "pipeline" | "command"),
    };
    let place = |(index, child): (usize, &Node<'_>)| {
        let is_background = all.get(index + 1).is_some_and(|next| next.kind() == "&");
        let runs_first = kind == "program" || (index == 0 && matches!(kind, "list" | "redirected_statement"));
        Position {
            depth: position.depth + usize::from(NESTING.contains(&kind)),
            chain: if keeps_chain { position.chain } else { child.id() },
            is_piped: kind == "pipeline" || (keeps_chain && position.is_piped),
            is_certain: position.is_certain && runs_first && !is_background,
            substitution_end: if kind.ends_with("_substitution") {
                Some(node.end_byte())
            } else {
                position.substitution_end
            },
            is_in_command: matches!(kind, "command" | "declaration_command"),
        }
    };
    all.iter().copied().zip(all.iter().enumerate().map(place)).filter(|(child, _)| child.is_named()).collect()
}

struct Walk<'a> {
    parser: &'a Parser,
    source: &'a str,
    home: &'a str,
    root: Node<'a>,
    documents: &'a BTreeMap<usize, Document>,
    /// How many of the documents the tree has borne out.
    confirmed: usize,
    steps: Vec<Step>,
    /// The redirections after each command, which the grammar hangs on the statement around it.
    trailing: HashMap<usize, Vec<Node<'a>>>,
    is_misread: bool,
}

impl<'a> Walk<'a> {
    /// Returns whether the node's children are still to be visited.
    fn visit(&mut self, node: Node<'a>, position: Position) -> bool {
        let text = &self.source[node.byte_range()];
        let kind = match node.kind() {
            "command" | "declaration_command" | "unset_command" => Some(self.command(node)),
            "variable_assignment" if !position.is_in_command => Some(assignment(self.word(node))),
            "for_statement" => (node.child_by_field_name("variable"))
                .map(|name| assignment(Word::literal(format!("{}=", &self.source[name.byte_range()])))),
            "file_redirect" => {
                if let Some(document) = self.document(node) {
                    self.here_document(node, document, position);
                }
                self.redirect(node)
            }
            "pipeline" => Some(Kind::Pipeline(text.into())),
            "function_definition" => Some(Kind::Unclear(text.into())),
            // The value of a variable is itself evaluated in arithmetic.
            "arithmetic_expansion" if text.contains(char::is_alphabetic) => Some(Kind::Unclear(text.into())),
            // To bash, `[` is a plain command, which `|`, `>` or a line break ends.
            "test_command" if text.starts_with('[') && !text.starts_with("[[") => {
                self.steps.push(Step { kind: Kind::Code(format!("test {}", &text[1..])), position });
                return false;
            }
            "command_substitution" if text.trim_start().starts_with('`') => {
                self.backquoted(text, position);
                return false;
            }
            other => {
                self.inspect(node, other);
                None
            }
        };
        self.steps.extend(kind.map(|kind| Step { kind, position }));
        true
    }

    /// Handles the nodes that are no step themselves.
    fn inspect(&mut self, node: Node<'a>, kind: &str) {
        let before = &self.source[..node.start_byte()];
        let text = &self.source[node.byte_range()];
        match kind {
            "redirected_statement" => {
                let redirects =
                    node.children(&mut node.walk()).filter(|child| is_redirect(*child)).collect::<Vec<_>>();
                if let Some(body) = node.child_by_field_name("body") {
                    self.trailing.entry(last_command(body).id()).or_default().extend(redirects);
                }
            }
            // One that could not be lifted out.
            "heredoc_redirect" => self.is_misread = true,
            "comment" => {
                let starts_word =
                    before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '(']);
                self.is_misread |= !starts_word || before.chars().nth_back(1) == Some('\\');
            }
            // Where bash takes a string for an array's element, it runs what is in the subscript.
            "raw_string" | "string" | "ansi_c_string" => {
                let tricks: &[&str] = if kind == "string" { &["[\\$(", "[\\`"] } else { &["[$(", "[`"] };
                let follows_name = |(at, _)| text[..at].ends_with(char::is_alphanumeric);
                self.is_misread |= tricks.iter().any(|trick| text.match_indices(trick).any(follows_name));
            }
            _ if LITERALS.contains(&kind) => {
                let bare = without_escapes(text);
                self.is_misread |= bare.contains('`') || bare.contains("$(");
                self.is_misread |= kind != "string_content"
                    && (bare.contains('\n') || bare.contains("<(") || bare.contains(">("));
            }
            _ => {}
        }
    }

    fn command(&mut self, node: Node<'a>) -> Kind {
        let mut assignments = Vec::new();
        let mut pieces = Vec::new();
        let mut input = None;
        let trailing = self.trailing.remove(&node.id()).unwrap_or_default();
        let mut end = node.start_byte();
        for child in node.children(&mut node.walk()).chain(trailing) {
            let gap = self.source.get(end..child.start_byte()).unwrap_or_default().replace("\\\n", "");
            self.is_misread |= !gap.chars().all(|c| c == ' ' || c == '\t');
            end = child.end_byte();
            let mut cursor = child.walk();
            match child.kind() {
                "variable_assignment" if pieces.is_empty() => assignments.push(self.word(child)),
                // In `git >log push`, the grammar takes `push` for a second destination.
                "file_redirect" => {
                    pieces.extend(child.children_by_field_name("destination", &mut cursor).skip(1));
                    input = self.document(child).map(input_of).or(input);
                }
                "herestring_redirect" => {
                    input = child.named_children(&mut cursor).last().map(|word| self.word(word))
                }
                "heredoc_redirect" | "comment" => {}
                _ => pieces.push(child),
            }
        }
        Kind::Command { assignments, words: self.words(&pieces), input }
    }

    /// Pieces with only a line continuation between them are one word.
    fn words(&self, pieces: &[Node<'a>]) -> Vec<Word> {
        let touch = |left: &Node<'_>, right: &Node<'_>| {
            self.source
                .get(left.end_byte()..right.start_byte())
                .is_some_and(|gap| gap.split("\\\n").all(str::is_empty))
        };
        pieces.chunk_by(touch).flat_map(|pieces| self.spelling(pieces).expand(self.home)).collect()
    }

    fn word(&self, node: Node<'a>) -> Word {
        self.spelling(&[node]).into_word(self.home)
    }

    fn spelling(&self, pieces: &[Node<'a>]) -> Spelling {
        let mut spelling = Spelling::default();
        pieces.iter().for_each(|piece| spelling.push_node(*piece, self.source, self.home));
        spelling
    }

    fn redirect(&mut self, node: Node<'a>) -> Option<Kind> {
        let operator = node.children(&mut node.walk()).find(|child| !child.is_named())?.kind();
        let destination = node.child_by_field_name("destination")?;
        let after = &self.source[destination.end_byte()..];
        self.is_misread |= operator.ends_with('-')
            || after.strip_prefix("\\\n").is_some_and(|rest| !rest.starts_with([' ', '\t']));
        let target = self.word(destination);
        let is_descriptor =
            operator.ends_with('&') && target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
        let usage = if operator.contains('>') { Use::Write } else { Use::Read };
        (!is_descriptor).then_some(Kind::Redirect(usage, target))
    }

    fn document(&self, redirect: Node<'a>) -> Option<&'a Document> {
        let operator = redirect.children(&mut redirect.walk()).find(|child| child.kind() == "<")?;
        self.documents.get(&operator.start_byte())
    }

    /// Confirms that the document was lifted from the right place, and finds the code in it.
    fn here_document(&mut self, node: Node<'a>, document: &Document, position: Position) {
        let line_end = self.root.descendant_for_byte_range(document.line_end, document.line_end + 1);
        let ends_command = line_end.is_none_or(|around| {
            BETWEEN_COMMANDS.contains(&around.kind()) && around.start_byte() <= node.start_byte()
        });
        let rest_of_line = &self.source[node.end_byte().min(document.line_end)..document.line_end];
        let leaves_substitution = position.substitution_end.is_some_and(|end| end <= document.line_end);
        self.confirmed += usize::from(ends_command && !leaves_substitution && !rest_of_line.ends_with('\\'));

        let mut rest = if document.expands { document.body.as_str() } else { "" };
        self.is_misread |= hides_code(rest);
        while let Some(at) = rest.find(['\\', '`', '$']) {
            rest = &rest[at..];
            let length = match rest.as_bytes() {
                [b'\\', ..] => rest.ceil_char_boundary(2),
                [b'$', b'(', ..] | [b'`', ..] => {
                    let Some(code) = substitution(self.parser, rest) else { return self.is_misread = true };
                    self.steps.push(Step { kind: Kind::Code(format!(": {code}")), position });
                    code.len()
                }
                _ => 1,
            };
            rest = &rest[length..];
        }
    }

    /// Backquotes nest by escaping, so what they hold is unescaped and parsed afresh.
    fn backquoted(&mut self, text: &str, position: Position) {
        let mut chars = text.chars();
        let mut code = None::<String>;
        while let Some(c) = chars.next() {
            match (c, &mut code) {
                ('`', None) => code = Some(String::new()),
                ('`', Some(_)) => {
                    self.steps.extend(code.take().map(|code| Step { kind: Kind::Code(code), position }))
                }
                ('\\', None) => drop(chars.next()),
                ('\\', Some(code)) => match chars.next() {
                    Some(escaped @ ('`' | '\\' | '$')) => code.push(escaped),
                    other => code.extend(std::iter::once('\\').chain(other)),
                },
                (_, Some(code)) => code.push(c),
                (_, None) => {}
            }
        }
        self.is_misread |= code.is_some();
    }
}

fn hides_code(text: &str) -> bool {
    ["$\\\n", "=\\\n", "@P}", "\0"].iter().any(|trick| text.contains(trick))
}

/// The `$(…)` or backquoted command that `text` starts with: the shortest piece that parses.
fn substitution<'a>(parser: &Parser, text: &'a str) -> Option<&'a str> {
    let closing = text.match_indices(if text.starts_with('`') { '`' } else { ')' }).filter(|(at, _)| *at > 0);
    let parses =
        |code: &&str| parser.parse(&format!(": {code}")).is_ok_and(|tree| !tree.root_node().has_error());
    closing.take(MAX_CLOSING_BRACKETS).map(|(at, _)| &text[..=at]).find(parses)
}

/// What the command reads, with a hole if some of that is known only at run time.
fn input_of(document: &Document) -> Word {
    if !document.expands {
        return Word::literal(&document.body);
    }
    let mut text = document.body.replace("\\$", "$").replace("\\`", "`").replace("\\\\", "\\");
    text.extend(without_escapes(&document.body).contains(['$', '`']).then_some(HOLE));
    Word::literal(text)
}

fn assignment(word: Word) -> Kind {
    Kind::Command { assignments: vec![word], words: Vec::new(), input: None }
}

fn is_redirect(node: Node<'_>) -> bool {
    node.kind().ends_with("_redirect")
}

fn last_command(mut node: Node<'_>) -> Node<'_> {
    while matches!(node.kind(), "list" | "pipeline" | "negated_command" | "redirected_statement") {
        let Some(last) = node.named_children(&mut node.walk()).filter(|child| !is_redirect(*child)).last()
        else {
            break;
        };
        node = last;
    }
    node
}

fn without_escapes(text: &str) -> String {
    let mut escaped = false;
    text.chars()
        .filter(|&c| {
            !std::mem::replace(&mut escaped, false) && {
                escaped = c == '\\';
                !escaped
            }
        })
        .collect()
}
