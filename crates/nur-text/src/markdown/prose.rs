//! One line of Markdown that is neither code nor a table.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::literal::{protect, restore};
use crate::{
    line::{Flow, Line},
    style::Style,
};

pub(super) struct Prose {
    pub(super) line: Line,
    /// Whether it is an item of a list.
    pub(super) is_item: bool,
}

/// Draws a line after its margin.
pub(super) fn line(margin: &str, source: &str, columns: usize) -> Prose {
    let mut lead = Line::new(margin, Style::PLAIN);
    let mut hang = lead.text().to_owned();
    let mut inline = Inline::default();
    let mut is_item = false;
    let protected = protect(source);
    for event in Parser::new_ext(&protected, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::BlockQuote(_)) => {
                lead.push("│ ", Style::DIM);
                hang.push_str("│ ");
            }
            Event::Start(Tag::List(number)) => {
                let marker = number.map_or("• ".into(), |number| format!("{number}. "));
                lead.push(&marker, Style::DIM);
                hang.extend(marker.chars().map(|_| ' '));
                is_item = true;
            }
            Event::TaskListMarker(done) => {
                // The box takes a bullet's place.
                match lead.text().strip_suffix("• ") {
                    Some(before) => lead = lead.slice(0..before.len()),
                    None => hang.push_str("  "),
                }
                if done { lead.push("✓ ", Style::GREEN) } else { lead.push("○ ", Style::DIM) }
            }
            Event::Rule => {
                return Prose { line: Line::new(&"─".repeat(columns.min(40)), Style::DIM), is_item: false };
            }
            event => inline.push(event),
        }
    }
    // Markup with no text of its own, such as a link's definition, is shown as it was written.
    let text = if inline.line.is_empty() && !source.starts_with('>') && !is_item {
        Line::new(source, Style::PLAIN)
    } else {
        inline.line
    };
    let mut line = lead.join(&text);
    line.flow = Flow::Words(hang);
    Prose { line, is_item }
}

/// Gathers emphasis, code and links into a line.
#[derive(Default)]
pub(super) struct Inline {
    pub(super) line: Line,
    /// The style within each open tag, with the address to show when it closes.
    open: Vec<(Style, Option<String>)>,
}

impl Inline {
    pub(super) fn push(&mut self, event: Event) {
        let style = self.open.last().map_or(Style::PLAIN, |(style, _)| *style);
        match event {
            Event::Start(tag) => self.open.push(match tag {
                Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => {
                    (Style::ACCENT.bold(), None)
                }
                Tag::Heading { .. } | Tag::Strong | Tag::TableHead => (style.bold(), None),
                Tag::Emphasis => (style.italic(), None),
                Tag::Strikethrough => (style.struck(), None),
                Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                    (style.underlined(), Some(restore(&dest_url)))
                }
                _ => (style, None),
            }),
            Event::End(TagEnd::BlockQuote(_) | TagEnd::List(_)) => {}
            Event::End(_) => {
                let address = self.open.pop().and_then(|(_, address)| address);
                if let Some(address) = address.filter(|address| !self.line.text().ends_with(address)) {
                    self.line.push(&format!(" ({address})"), Style::DIM);
                }
            }
            Event::Code(text) => self.line.push(&restore(&text), style.code()),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => {
                self.line.push(" ", style)
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.line.push(&restore(&text), style)
            }
            Event::SoftBreak | Event::HardBreak => self.line.push(" ", style),
            _ => {}
        }
    }
}
