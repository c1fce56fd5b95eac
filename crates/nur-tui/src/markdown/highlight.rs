//! Syntax colours, on a thread of their own: loading a grammar takes longer than a key may.

use std::{sync::mpsc, thread};

use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    Background,
    text::{Line, Style},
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

type Request = (Line, Option<String>);

/// Answers each line with one [`Background::Highlighted`], in order.
pub(crate) struct Highlighter {
    requests: Option<mpsc::Sender<Request>>,
    replies: UnboundedSender<Background>,
    /// Whether the block in hand names a language.
    named: bool,
}

impl Highlighter {
    pub(crate) fn new(replies: UnboundedSender<Background>) -> Self {
        Self { requests: None, replies, named: false }
    }

    /// Returns whether an answer will come.
    pub(crate) fn request(&mut self, line: &Line, opens: Option<String>) -> bool {
        self.named = opens.as_ref().map_or(self.named, |language| !matches!(&**language, "" | "text"));
        if !self.named {
            return false;
        }
        let requests = self.requests.get_or_insert_with(|| {
            let (sender, requests) = mpsc::channel();
            let replies = self.replies.clone();
            // Without the thread, sending fails and code stays plain.
            let _ = thread::Builder::new().spawn(move || serve(&requests, &replies));
            sender
        });
        requests.send((line.clone(), opens)).is_ok()
    }
}

fn serve(requests: &mpsc::Receiver<Request>, replies: &UnboundedSender<Background>) {
    let syntaxes = two_face::syntax::extra_no_newlines();
    let palette: Vec<_> =
        PALETTE.iter().filter_map(|&(name, style)| Some((Scope::new(name).ok()?, style))).collect();
    let mut block = None;
    for (line, opens) in requests {
        if let Some(language) = opens {
            block = Block::new(&language, &syntaxes);
        }
        let coloured = block.as_mut().and_then(|block| block.colour(line.text(), &syntaxes, &palette));
        if replies.send(Background::Highlighted(coloured.unwrap_or(line))).is_err() {
            return;
        }
    }
}

struct Block {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Block {
    fn new(language: &str, syntaxes: &SyntaxSet) -> Option<Self> {
        let token = match language {
            "shell" | "console" => "bash",
            "jsx" => "tsx",
            "jsonc" => "json",
            "csharp" => "cs",
            "golang" => "go",
            other => other,
        };
        Some(Self {
            parser: ParseState::new(syntaxes.find_syntax_by_token(token)?),
            scopes: ScopeStack::new(),
        })
    }

    fn colour(&mut self, text: &str, syntaxes: &SyntaxSet, palette: &[(Scope, Style)]) -> Option<Line> {
        if text.len() > LONGEST_LINE {
            return None;
        }
        let changes = self.parser.parse_line(text, syntaxes).ok()?;
        let mut line = Line::default();
        for (region, change) in ScopeRegionIterator::new(&changes, text) {
            self.scopes.apply(change).ok()?;
            let mut inward = self.scopes.as_slice().iter().rev();
            let found =
                inward.find_map(|&scope| palette.iter().find(|(prefix, _)| prefix.is_prefix_of(scope)));
            line.push(region, found.map_or(Style::PLAIN, |&(_, style)| style));
        }
        Some(line)
    }
}
