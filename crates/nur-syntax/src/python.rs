//! tree-sitter's grammar takes almost any indentation, so that is checked on its tree.

use tree_sitter::Node;

use crate::{error::SyntaxError, tree};

pub(crate) fn errors(text: &str) -> Option<Vec<SyntaxError>> {
    let mut errors = tree::errors(tree_sitter_python::LANGUAGE.into(), text, |node, text| {
        let error = |at: Node<'_>, message| Some(SyntaxError::at_byte(text, at.start_byte(), message));
        match node.kind() {
            "module" => error(misaligned(&parts(node), "", text)?, "unexpected indent"),
            "block" => {
                let statements = parts(node);
                let Some(first) = statements.first() else {
                    return error(node, "expected an indented block");
                };
                let stray = misaligned(&statements, indent(*first, text)?, text)?;
                error(stray, "the indentation does not match the lines above")
            }
            "if_statement" | "for_statement" | "while_statement" | "try_statement" => {
                let mut clauses = parts(node);
                clauses.retain(|part| part.kind().ends_with("_clause"));
                if node.kind() == "try_statement" && clauses.is_empty() {
                    return error(node, "this `try` has no `except` or `finally`");
                }
                let stray = misaligned(&clauses, indent(node, text)?, text)?;
                error(stray, "the indentation does not match its statement's")
            }
            _ => None,
        }
    })?;
    if let Some(first) = errors.first_mut()
        && let Some(line) = header_without_colon(text, first.line)
    {
        *first = SyntaxError::new(line, "expected `:`");
    }
    Some(errors)
}

/// The parser notices a lost colon only a line or two later.
fn header_without_colon(text: &str, noticed_at: usize) -> Option<usize> {
    const HEADERS: [&str; 11] =
        ["if", "elif", "else", "for", "while", "def", "class", "try", "except", "finally", "with"];
    let is_unfinished = |line: &str| {
        let code = line.split('#').next().unwrap_or_default().trim();
        let is_balanced = code.matches(['(', '[', '{']).count() == code.matches([')', ']', '}']).count();
        let last_part = code.rsplit([')', ']', '}']).next().unwrap_or_default();
        HEADERS.contains(&code.split(' ').next().unwrap_or_default())
            && is_balanced
            && !last_part.contains(':')
            && (!code.contains(": ") || code.starts_with("def "))
    };
    let mut near = (1..).zip(text.lines()).take(noticed_at).skip(noticed_at.saturating_sub(3));
    near.find(|(_, line)| is_unfinished(line)).map(|(number, _)| number)
}

/// Without comments and line continuations.
fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn misaligned<'a>(nodes: &[Node<'a>], expected: &str, text: &str) -> Option<Node<'a>> {
    nodes.iter().copied().find(|node| indent(*node, text).is_some_and(|found| found != expected))
}

/// `None` if the node does not start a line.
fn indent<'a>(node: Node<'_>, text: &'a str) -> Option<&'a str> {
    let before = text.get(..node.start_byte())?;
    let rest = before.trim_end_matches([' ', '\t']);
    let starts_line = rest.is_empty() || rest.ends_with(['\n', '\x0c']);
    let is_continued = rest.ends_with("\\\n") || rest.ends_with("\\\r\n");
    (starts_line && !is_continued).then(|| &before[rest.len()..])
}
