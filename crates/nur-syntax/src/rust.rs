use proc_macro2::TokenStream;

use crate::error::SyntaxError;

pub(crate) fn errors(text: &str) -> Vec<SyntaxError> {
    let Err(error) = syn::parse_file(text) else { return Vec::new() };
    let line = error.span().start().line;
    let Ok(tokens) = text.parse::<TokenStream>() else {
        let rest = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let message = match rest.chars().nth(error.span().start().column) {
            Some(open @ ('(' | '[' | '{')) => format!("this `{open}`, or one inside it, is never closed"),
            Some(close @ (')' | ']' | '}')) => format!("this `{close}` matches nothing that is open"),
            _ => "a string, character or comment does not end, or a token is invalid".into(),
        };
        return vec![SyntaxError::new(line, message)];
    };
    // A file for `include!` may be one expression.
    if syn::parse2::<syn::Expr>(tokens).is_ok() {
        return Vec::new();
    }
    let is_at_end = error.span().byte_range() == (0..0);
    vec![if is_at_end {
        SyntaxError::at_byte(text, text.len(), error)
    } else {
        SyntaxError::new(line, error)
    }]
}
