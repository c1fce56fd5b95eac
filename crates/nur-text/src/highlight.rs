//! Syntax colours.

use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use crate::{
    line::Line,
    piece::{Code, Piece, Side},
    style::Style,
};

/// Longer lines are data, and some grammars take seconds over them.
const LONGEST_LINE: usize = 1_000;

/// The first that matches the innermost scope wins.
const PALETTE: &[(&str, Style)] = &[
    ("comment", Style::DIM),
    ("string", Style::GREEN),
    ("markup.inserted", Style::GREEN),
    ("markup.deleted", Style::RED),
    ("markup.heading", Style::BOLD),
    ("meta.diff", Style::ACCENT),
    ("keyword.operator", Style::PLAIN),
    ("keyword", Style::MAGENTA),
    ("storage", Style::MAGENTA),
    ("constant", Style::ACCENT),
    ("entity.name.function", Style::BLUE),
    ("entity.name.tag", Style::BLUE),
    ("support.function", Style::BLUE),
    ("support.macro", Style::BLUE),
    ("variable.function", Style::BLUE),
    ("entity", Style::ACCENT),
    ("support", Style::ACCENT),
];

pub struct Grammars {
    syntaxes: SyntaxSet,
    palette: Vec<(Scope, Style)>,
}

impl Grammars {
    /// This, and the first use of each language, takes some milliseconds.
    pub fn load() -> Self {
        let palette = PALETTE.iter().filter_map(|&(name, style)| Some((Scope::new(name).ok()?, style)));
        Self { syntaxes: two_face::syntax::extra_no_newlines(), palette: palette.collect() }
    }

    fn parser(&self, name: &str) -> Option<Parser> {
        let find = |token| {
            self.syntaxes.find_syntax_by_token(match token {
                "shell" | "console" => "bash",
                "jsx" => "tsx",
                "jsonc" => "json",
                "csharp" => "cs",
                "golang" => "go",
                other => other,
            })
        };
        let syntax = find(name).or_else(|| find(name.rsplit_once('.')?.1))?;
        Some(Parser { state: ParseState::new(syntax), scopes: ScopeStack::new() })
    }

    fn style(&self, scopes: &ScopeStack) -> Style {
        let matching = |&scope| self.palette.iter().find(|(prefix, _)| prefix.is_prefix_of(scope));
        scopes.as_slice().iter().rev().find_map(matching).map_or(Style::PLAIN, |&(_, style)| style)
    }
}

/// Colours the pieces of one document, which it is given in order.
pub struct Highlighter<'a> {
    grammars: &'a Grammars,
    /// `None` in a block whose language is unknown.
    after: Option<Parser>,
    /// `None` until the two sides of a diff part.
    before: Option<Parser>,
}

impl<'a> Highlighter<'a> {
    pub fn new(grammars: &'a Grammars) -> Self {
        Self { grammars, after: None, before: None }
    }

    /// Text that has a colour already, such as a diff's changed word, keeps it.
    pub fn colour(&mut self, piece: Piece) -> Line {
        match piece {
            Piece::Text(line) => line,
            Piece::Code(code) => self.colour_code(&code).unwrap_or(code.line),
        }
    }

    fn colour_code(&mut self, code: &Code) -> Option<Line> {
        if let Some(name) = &code.opens {
            self.after = self.grammars.parser(name);
            self.before = None;
        }
        if code.side != Side::Both && self.before.is_none() {
            self.before.clone_from(&self.after);
        }
        let colour = |parser: &mut Option<Parser>| parser.as_mut()?.colour(code, self.grammars);
        let before = if code.side == Side::After { None } else { colour(&mut self.before) };
        if code.side == Side::Before { before } else { colour(&mut self.after) }
    }
}

#[derive(Clone)]
struct Parser {
    state: ParseState,
    scopes: ScopeStack,
}

impl Parser {
    fn colour(&mut self, code: &Code, grammars: &Grammars) -> Option<Line> {
        let text = code.line.text().get(code.margin..).filter(|text| text.len() <= LONGEST_LINE)?;
        let changes = self.state.parse_line(text, &grammars.syntaxes).ok()?;
        let mut line = code.line.slice(0..code.margin);
        line.flow = code.line.flow.clone();
        for (region, change) in ScopeRegionIterator::new(&changes, text) {
            self.scopes.apply(change).ok()?;
            let syntax = grammars.style(&self.scopes);
            let start = line.text().len();
            for (text, style) in code.line.spans_in(start..start + region.len()) {
                line.push(text, style.over(syntax));
            }
        }
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(text: &str, side: Side, opens: Option<&str>) -> Piece {
        let line = Line::new("+ ", Style::GREEN).with(text, Style::PLAIN);
        Piece::Code(Code { line, margin: 2, side, opens: opens.map(Into::into) })
    }

    #[test]
    fn a_removed_line_that_opens_a_comment_leaves_the_added_one_alone() {
        let grammars = Grammars::load();
        let mut highlighter = Highlighter::new(&grammars);

        let removed = highlighter.colour(code("/* return", Side::Before, Some("cart.test.rs")));
        let added = highlighter.colour(code("return", Side::After, None));

        assert_eq!(removed.spans().last(), Some(("/* return", Style::DIM)));
        assert_eq!(added.spans().collect::<Vec<_>>(), [("+ ", Style::GREEN), ("return", Style::MAGENTA)]);
    }
}
