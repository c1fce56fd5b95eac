//! A terminal's screen as an SVG that follows the reader's light or dark theme.

use nur_testkit::vt100::{Cell, Color, Screen};

const CELL_WIDTH: f64 = 8.4;
const CELL_HEIGHT: f64 = 19.0;
const MARGIN: f64 = 18.0;

/// The background, the border, the text, then the palette's red to cyan.
const DARK: [&str; 9] =
    ["#14161b", "#30343d", "#d9dde5", "#f2777a", "#8cc985", "#e6c07b", "#7aa9f7", "#c895e8", "#63c5d0"];
const LIGHT: [&str; 9] =
    ["#fcfcfd", "#d5d9e0", "#24292f", "#c62f3a", "#1f7a37", "#946500", "#1a62d0", "#8444c9", "#0f7b87"];

/// Neighbouring cells of one look.
struct Run {
    column: u16,
    cells: u16,
    text: String,
    class: String,
    inverse: bool,
}

pub(super) fn draw(screen: &Screen) -> String {
    let columns = screen.size().1.get();
    let rows = screen
        .rows(0, columns)
        .enumerate()
        .filter(|(_, row)| !row.is_empty())
        .last()
        .map_or(0, |(at, _)| at + 1);
    let width = x(columns) + MARGIN;
    let height = y(rows as u16) + MARGIN;
    let runs =
        (0..rows as u16).flat_map(|row| runs(screen, row).into_iter().map(move |run| element(&run, row)));
    let body: String = runs.collect();
    let (row, column) = screen.cursor_position();
    let cursor = if screen.hide_cursor() { String::new() } else { rectangle("c0", column, row, 2.0) };
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" xml:space="preserve">
<style>
text{{font:14px ui-monospace,Menlo,Consolas,monospace;white-space:pre}}
.b{{font-weight:bold}}.d{{opacity:.6}}.i{{font-style:italic}}.u{{text-decoration:underline}}
{}
@media (prefers-color-scheme:light){{{}}}
</style>
<rect class="window" x=".5" y=".5" width="{:.0}" height="{:.0}" rx="8"/>
{body}{cursor}</svg>
"#,
        theme(&DARK),
        theme(&LIGHT),
        width - 1.0,
        height - 1.0,
    )
}

fn theme([background, border, colours @ ..]: &[&str; 9]) -> String {
    let colours: String =
        colours.iter().enumerate().map(|(n, colour)| format!(".c{n}{{fill:{colour}}}")).collect();
    format!(".window{{fill:{background};stroke:{border}}}.inverse{{fill:{background}}}{colours}")
}

fn runs(screen: &Screen, row: u16) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let cells = (0..screen.size().1.get()).filter_map(|column| Some((column, screen.cell(row, column)?)));
    for (column, cell) in cells.filter(|(_, cell)| cell.has_contents()) {
        let class = class(cell);
        let inverse = cell.inverse();
        let cells = 1 + u16::from(cell.is_wide());
        let text = cell.contents().replace('&', "&amp;").replace('<', "&lt;");
        // A symbol may come from another font, with another width, so it is placed by itself.
        let alike =
            |run: &Run| (run.text.is_ascii() && text.is_ascii()) || (text == "─" && run.text.ends_with('─'));
        match runs.last_mut().filter(|run| run.class == class && run.inverse == inverse && alike(run)) {
            Some(run) => {
                run.text += &text;
                run.cells += cells;
            }
            None => runs.push(Run { column, cells, text, class, inverse }),
        }
    }
    runs
}

fn class(cell: &Cell) -> String {
    let colour = if let Color::Idx(index) = cell.fgcolor() { index } else { 0 };
    let marks = [(cell.bold(), " b"), (cell.dim(), " d"), (cell.italic(), " i"), (cell.underline(), " u")];
    marks.iter().filter(|(set, _)| *set).fold(format!("c{colour}"), |class, (_, mark)| class + mark)
}

fn element(run: &Run, row: u16) -> String {
    let width = f64::from(run.cells) * CELL_WIDTH;
    if !run.inverse && run.text.trim().is_empty() {
        return String::new();
    }
    let behind = if run.inverse { rectangle(&run.class, run.column, row, width) } else { String::new() };
    let class = if run.inverse { "inverse" } else { &run.class };
    let x = x(run.column);
    let y = y(row) + 14.0;
    let text = &run.text;
    format!(
        "{behind}<text class=\"{class}\" x=\"{x:.1}\" y=\"{y}\" textLength=\"{width:.1}\">{text}</text>\n"
    )
}

fn rectangle(class: &str, column: u16, row: u16, width: f64) -> String {
    format!(
        "<rect class=\"{class}\" x=\"{:.1}\" y=\"{}\" width=\"{width:.1}\" height=\"{}\"/>\n",
        x(column),
        y(row),
        CELL_HEIGHT
    )
}

fn x(column: u16) -> f64 {
    MARGIN + f64::from(column) * CELL_WIDTH
}

fn y(row: u16) -> f64 {
    MARGIN + f64::from(row) * CELL_HEIGHT
}
