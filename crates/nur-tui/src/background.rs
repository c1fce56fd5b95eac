use nur_model::Image;
use nur_text::Line;

/// A result from one of the UI's own threads or tasks.
pub(crate) enum Background {
    /// The next line of the scrollback that awaited its colours.
    Highlighted(Line),
    HighlightedDocument {
        id: u64,
        lines: Vec<Line>,
    },
    Files {
        query: String,
        paths: Vec<String>,
    },
    Clipboard(Option<Image>),
    /// Whether a clipboard program took the text, so that it is sure to be there.
    Copied {
        confirmed: bool,
    },
}
