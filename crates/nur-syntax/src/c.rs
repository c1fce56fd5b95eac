//! What is wrong in C whatever its macros mean: brackets, quotes, and plain cases of a lost `;`.

use crate::error::SyntaxError;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Word,
    Number,
    Quoted,
    Mark,
    Directive,
}

#[derive(Clone, Copy, Debug)]
struct Token<'a> {
    kind: Kind,
    text: &'a str,
    offset: usize,
}

/// A byte offset, and what is wrong there.
type Fault = (usize, String);

pub(crate) fn first_error(text: &str) -> Option<SyntaxError> {
    // Brackets may balance on only one side of an `#if`, so either side may pass.
    let check = |take_first| tokens(text, take_first).and_then(|tokens| check(&tokens, text)).err();
    let (offset, message) = check(true).filter(|_| check(false).is_some())?;
    Some(SyntaxError::at_byte(text, offset, message))
}

/// The tokens of each conditional's first branch, or else of its `#else`.
fn tokens(text: &str, take_first: bool) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens = Vec::new();
    let mut branches: Vec<bool> = Vec::new();
    let mut directive_until = 0;
    let mut offset = 0;
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        let is_code = offset >= directive_until && branches.iter().all(|&taken| taken);
        let word_length = |rest: &str| rest.find(|c: char| !is_word(c)).unwrap_or(rest.len());
        let (kind, length) = match first {
            '/' if rest.starts_with("//") => (None, logical_line(rest)),
            '/' if rest.starts_with("/*") => {
                (None, rest[2..].find("*/").ok_or((offset, "this comment is never closed".into()))? + 4)
            }
            '#' if offset >= directive_until => {
                let line = &rest[..logical_line(rest)];
                directive_until = offset + line.len();
                follow_conditional(line[1..].trim_start(), take_first, &mut branches);
                tokens.push(Token { kind: Kind::Directive, text: "#", offset });
                (None, 1)
            }
            'R' if let Some(length) = raw_string(rest) => (Some(Kind::Quoted), length),
            '"' | '\'' => match quoted(rest) {
                Some(length) => (Some(Kind::Quoted), length),
                None if is_code => return Err((offset, format!("this {first} is never closed"))),
                None => (None, 1),
            },
            '0'..='9' => (
                Some(Kind::Number),
                rest.find(|c| !is_word(c) && c != '.' && c != '\'').unwrap_or(rest.len()),
            ),
            _ if first.is_whitespace() || first == '\\' => (None, first.len_utf8()),
            _ if is_word(first) => (Some(Kind::Word), word_length(rest)),
            _ => (Some(Kind::Mark), first.len_utf8()),
        };
        if let Some(kind) = kind.filter(|_| is_code) {
            tokens.push(Token { kind, text: &rest[..length], offset });
        }
        offset += length;
    }
    Ok(tokens)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn follow_conditional(directive: &str, take_first: bool, branches: &mut Vec<bool>) {
    if directive.starts_with("if") {
        let is_guard = branches.is_empty() && (directive.starts_with("ifndef") || directive.contains('!'));
        let is_off = directive.split_whitespace().take(2).eq(["if", "0"]);
        branches.push((take_first || is_guard) && !is_off);
    } else if directive.starts_with("endif") {
        branches.pop();
    } else if directive.starts_with("el")
        && let Some(taken) = branches.last_mut()
    {
        *taken = !*taken && !take_first && directive.starts_with("else");
    }
}

/// The length of a line, with those that a backslash joins to it.
fn logical_line(text: &str) -> usize {
    let mut ends = text.match_indices('\n').map(|(at, _)| at);
    ends.find(|&at| !text[..at].trim_end_matches('\r').ends_with('\\')).unwrap_or(text.len())
}

fn quoted(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().filter(|(_, byte)| *byte != b'\r');
    let (_, quote) = bytes.next()?;
    loop {
        match bytes.next()? {
            (_, b'\\') => _ = bytes.next(),
            (_, b'\n') => return None,
            (at, byte) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// A header may be C++.
fn raw_string(text: &str) -> Option<usize> {
    let (delimiter, _) = text.strip_prefix("R\"")?.split_once('(')?;
    Some(text.find(&format!("){delimiter}\""))? + delimiter.len() + 2)
}

struct Open<'a> {
    token: Token<'a>,
    holds_statements: bool,
}

fn check(tokens: &[Token<'_>], text: &str) -> Result<(), Fault> {
    let mut open: Vec<Open<'_>> = Vec::new();
    let mut statement_starts = vec![0];
    for (index, token) in tokens.iter().enumerate() {
        let in_block = open.last().is_some_and(|open| open.holds_statements);
        let start = statement_starts.last().copied().unwrap_or(0);
        if (in_block || open.is_empty()) && lacks_semicolon(&tokens[start..index], token, in_block, text) {
            return Err((tokens[index - 1].offset, "expected `;`".into()));
        }
        let previous = index.checked_sub(1).map_or("", |index| tokens[index].text);
        match token.text {
            ";" | ")" if previous == "=" && in_block => {
                return Err((token.offset, "expected an expression after `=`".into()));
            }
            "(" | "[" | "{" => {
                // Not an initialiser, which follows `=`, nor the argument of a macro.
                let first = tokens.get(start).map_or("", |first| first.text);
                let is_value =
                    tokens[start..index].iter().any(|token| token.text == "=") || first == "return";
                let holds_statements = token.text == "{"
                    && (in_block || open.is_empty())
                    && matches!(previous, ")" | "else" | "do")
                    && (matches!(first, "if" | "for" | "while" | "else") || !is_value);
                open.push(Open { token: *token, holds_statements });
                statement_starts.push(index + 1);
            }
            ")" | "]" | "}" => {
                let Some(Open { token: opener, .. }) = open.pop() else {
                    return Err((token.offset, format!("this `{}` closes nothing", token.text)));
                };
                if !matches!((opener.text, token.text), ("(", ")") | ("[", "]") | ("{", "}")) {
                    return Err(if opener.text == "{" {
                        (token.offset, format!("this `{}` closes nothing", token.text))
                    } else {
                        (opener.offset, format!("this `{}` is never closed", opener.text))
                    });
                }
                statement_starts.pop();
            }
            _ => {}
        }
        let ends_statement = matches!(token.text, ";" | "}" | "#") || (token.text == "," && !in_block);
        if let Some(start) = statement_starts.last_mut().filter(|_| ends_statement) {
            *start = index + 1;
        }
    }
    match open.pop() {
        Some(Open { token, .. }) => {
            Err((token.offset, format!("this `{}`, or one inside it, is never closed", token.text)))
        }
        None => Ok(()),
    }
}

/// Whether a statement that is complete runs into `next`. A macro could bring its own `;`, so one
/// that ends in a name with capitals, or in a call of one, is let pass.
fn lacks_semicolon(statement: &[Token<'_>], next: &Token<'_>, in_block: bool, text: &str) -> bool {
    let (Some(first), Some(last)) = (statement.first(), statement.last()) else { return false };
    let is_plain = |token: &Token<'_>| {
        token.kind == Kind::Word && !token.text.starts_with('_') && !token.text.contains(char::is_uppercase)
    };
    let is_on_new_line = || text[last.offset + last.text.len()..next.offset].contains('\n');
    let is_outdented = || indent(text, next.offset) <= indent(text, first.offset);
    if next.text != "}" && !(is_plain(next) && is_on_new_line() && is_outdented()) {
        return false;
    }
    const KEYWORDS: [&str; 9] = ["if", "else", "for", "while", "do", "switch", "case", "template", "catch"];
    if statement.iter().any(|token| KEYWORDS.contains(&token.text) || token.text == "operator") {
        return false;
    }
    let is_assignment = statement.iter().any(|token| token.text == "=");
    let is_jump = matches!(first.text, "return" | "break" | "continue" | "goto");
    let is_call = is_plain(first) && statement.get(1).is_some_and(|token| token.text == "(");
    let has_macro = statement
        .windows(2)
        .any(|pair| pair[0].kind == Kind::Word && !is_plain(&pair[0]) && pair[1].text == "(");
    match last.kind {
        Kind::Number | Kind::Quoted => is_assignment || is_jump,
        Kind::Word => in_block && is_plain(last) && last.text != "return" && (is_assignment || is_jump),
        Kind::Mark if last.text == ")" => in_block && !has_macro && (is_assignment || is_jump || is_call),
        Kind::Mark => in_block && last.text == "]" && (is_assignment || is_jump),
        Kind::Directive => false,
    }
}

fn indent(text: &str, offset: usize) -> usize {
    let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
    line.bytes()
        .map_while(|byte| [(b' ', 1), (b'\t', 8)].into_iter().find(|(blank, _)| *blank == byte))
        .map(|(_, width)| width)
        .sum()
}
