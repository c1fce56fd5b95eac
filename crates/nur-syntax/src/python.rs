//! tree-sitter's grammar takes almost any indentation, line break and order of arguments, so those are
//! checked on its tree.

use tree_sitter::Node;

use crate::{error::SyntaxError, tree};

pub(crate) fn errors(text: &str) -> Option<Vec<SyntaxError>> {
    let errors = errors_by_grammar(text)?;
    let plain = (!errors.is_empty()).then(|| without_type_defaults(text)).filter(|plain| plain != text);
    let fewer =
        plain.and_then(|plain| errors_by_grammar(&plain)).filter(|others| others.len() < errors.len());
    fewer.or(Some(errors))
}

fn errors_by_grammar(text: &str) -> Option<Vec<SyntaxError>> {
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
            "print_statement" if parts(node).first()?.kind() != "chevron" => {
                error(node, "`print` needs parentheses")
            }
            "argument_list" => {
                let mut rest = parts(node).into_iter().skip_while(|part| part.kind() != "keyword_argument");
                let stray = rest.find(|part| {
                    !matches!(part.kind(), "keyword_argument" | "list_splat" | "dictionary_splat")
                })?;
                error(stray, "a positional argument follows a keyword argument")
            }
            "parameters" | "lambda_parameters" => {
                let positional =
                    parts(node).into_iter().take_while(|part| !text[part.start_byte()..].starts_with('*'));
                let mut rest = positional.skip_while(|part| !part.kind().contains("default"));
                let stray = rest.find(|part| matches!(part.kind(), "identifier" | "typed_parameter"))?;
                error(stray, "a parameter with no default follows one that has a default")
            }
            "assignment"
            | "augmented_assignment"
            | "binary_operator"
            | "boolean_operator"
            | "comparison_operator" => {
                error(before_line_break(node, text)?, "the line ends in the middle of a statement")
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

/// The grammar lacks the defaults of type parameters, as in `class Box[T = int]`.
fn without_type_defaults(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut depth = 0;
    let mut is_default = false;
    for line in text.split_inclusive('\n') {
        let declared = ["class ", "def ", "async def ", "type "]
            .iter()
            .find_map(|word| line.trim_start().strip_prefix(word));
        let after_name =
            declared.map(|rest| rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'));
        let mut rest = after_name
            .filter(|rest| rest.starts_with('['))
            .unwrap_or(if depth > 0 { line } else { "" })
            .chars();
        plain += &line[..line.len() - rest.as_str().len()];
        for c in rest.by_ref() {
            depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
            is_default = depth > 0 && if depth == 1 && "=,".contains(c) { c == '=' } else { is_default };
            plain.push(if is_default && c != '\n' { ' ' } else { c });
            if depth == 0 {
                break;
            }
        }
        plain += rest.as_str();
    }
    plain
}

/// The part of `node` after which its line ends, with no bracket or backslash to carry it on.
fn before_line_break<'a>(node: Node<'a>, text: &str) -> Option<Node<'a>> {
    let pieces: Vec<_> = node.children(&mut node.walk()).filter(|child| !child.is_extra()).collect();
    let is_broken = |pair: &&[Node<'_>]| {
        let gap = &text[pair[0].end_byte()..pair[1].start_byte()];
        gap.contains('\n') && !gap.contains('\\')
    };
    let last = pieces.windows(2).find(is_broken)?[0];
    let opens_before = |outer: Node<'_>| {
        let is_bracket = |child: Node<'_>| matches!(child.kind(), "(" | "[" | "{");
        outer
            .children(&mut outer.walk())
            .take_while(|child| child.end_byte() <= node.start_byte())
            .any(is_bracket)
    };
    let mut outers = std::iter::successors(node.parent(), Node::parent)
        .take_while(|outer| !matches!(outer.kind(), "block" | "module"));
    (!outers.any(opens_before)).then_some(last)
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
