//! Draws the Markdown on standard input at 80 columns: `cargo run -p nur-text --example draw_markdown < README.md`.

use std::io;

use nur_text::{Grammars, Highlighter, markdown, rows};

const COLUMNS: usize = 80;

fn main() -> io::Result<()> {
    let grammars = Grammars::load();
    let mut highlighter = Highlighter::new(&grammars);
    let mut out = String::new();
    for piece in markdown::render(&io::read_to_string(io::stdin())?, COLUMNS) {
        for row in rows(&highlighter.colour(piece), COLUMNS) {
            for (text, style) in row.line.spans() {
                style.paint(text, true, &mut out);
            }
            out.push_str(if row.runs_on { "" } else { "\n" });
        }
    }
    print!("{out}");
    Ok(())
}
