//! Errors in a tree-sitter tree.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser};

use crate::error::SyntaxError;

/// Recovery from errors can take time out of all proportion to a file.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The grammar wants a type in `new` and `make`, where Go also takes a value.
pub(crate) fn go_errors(text: &str) -> Option<Vec<SyntaxError>> {
    let errors = errors(tree_sitter_go::LANGUAGE.into(), text, go_rule)?;
    Some(except_on_lines_with(&["new(", "make("], errors, text))
}

fn go_rule(node: Node<'_>, text: &str) -> Option<SyntaxError> {
    if !matches!(node.kind(), "source_file" | "literal_value" | "argument_list" | "parameter_list") {
        return None;
    }
    let parts: Vec<_> = node.children(&mut node.walk()).filter(|child| !child.is_extra()).collect();
    if node.kind() == "source_file" {
        let is_statement =
            |part: &&Node<'_>| part.kind().ends_with("_statement") || part.kind() == "short_var_declaration";
        return Some(SyntaxError::at_byte(
            text,
            parts.iter().find(is_statement)?.start_byte(),
            "a statement outside any function",
        ));
    }
    let [_, .., last, close] = parts[..] else { return None };
    let lacks_comma = last.kind() != ","
        && !text[last.byte_range()].ends_with("...")
        && last.end_position().row < close.start_position().row;
    lacks_comma.then(|| SyntaxError::at_byte(text, last.end_byte(), "expected `,` before the line ends"))
}

/// The grammar lacks imports of modules, and some patterns.
pub(crate) fn java_errors(text: &str) -> Option<Vec<SyntaxError>> {
    let errors = errors(tree_sitter_java::LANGUAGE.into(), text, |_, _| None)?;
    Some(except_on_lines_with(&["import module ", "case ", " instanceof ", " _,", " _ ->"], errors, text))
}

/// Excuses a grammar's known gaps, on a line whose parentheses balance.
fn except_on_lines_with(marks: &[&str], mut errors: Vec<SyntaxError>, text: &str) -> Vec<SyntaxError> {
    errors.retain(|error| {
        let line = text.lines().nth(error.line - 1).unwrap_or_default();
        !marks.iter().any(|mark| line.contains(mark))
            || line.matches('(').count() != line.matches(')').count()
    });
    errors
}

/// `rule` finds what the grammar lets pass, in each node that holds no error.
pub(crate) fn errors(
    language: Language,
    text: &str,
    rule: fn(Node<'_>, &str) -> Option<SyntaxError>,
) -> Option<Vec<SyntaxError>> {
    let text = format!("{text}\n");
    let mut parser = Parser::new();
    parser.set_language(&language).ok()?;
    let deadline = Instant::now() + TIMEOUT;
    let mut in_time = |_: &ParseState| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut in_time)),
    )?;

    let mut errors = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop()
        && errors.len() < SyntaxError::MAX_PER_FILE
    {
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        if !node.has_error() {
            errors.extend(rule(node, &text));
        } else if !children.iter().any(Node::has_error) {
            errors.push(describe(node, &children, &text));
            continue;
        }
        pending.extend(children.into_iter().rev());
    }
    errors.sort_by_key(|error| error.line);
    Some(errors)
}

fn describe(node: Node<'_>, children: &[Node<'_>], text: &str) -> SyntaxError {
    if node.is_missing() {
        return SyntaxError::at_byte(text, node.start_byte(), format!("expected `{}`", node.kind()));
    }
    // An error can span whole statements that are sound. The first loose token is where it starts.
    let is_whole = |child: &&Node<'_>| {
        ["_statement", "_declaration", "_definition", "_clause", "comment"]
            .iter()
            .any(|end| child.kind().ends_with(end))
    };
    let start = children.iter().find(|child| !is_whole(child)).unwrap_or(&node).start_byte();
    let words: String =
        text.get(start..).unwrap_or_default().chars().take_while(|&c| c != '\n').take(40).collect();
    SyntaxError::at_byte(text, start, format!("invalid syntax at or after `{}`", words.trim()))
}
