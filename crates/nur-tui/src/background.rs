use nur_model::Image;
use nur_text::Line;
use tokio::sync::mpsc;

/// With this many results waiting to be drawn, the threads that make them wait.
const MAX_WAITING: usize = 1024;

pub(crate) type Replies = mpsc::Sender<Background>;

pub(crate) fn queue() -> (Replies, mpsc::Receiver<Background>) {
    mpsc::channel(MAX_WAITING)
}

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
        /// Whether the query names a file, which may be an ignored one that is not among them.
        is_file: bool,
    },
    Clipboard(Option<Image>),
    /// Whether a clipboard program took the text, so that it is sure to be there.
    Copied {
        confirmed: bool,
    },
}
