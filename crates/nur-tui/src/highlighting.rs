//! Syntax colours, on a thread of their own: loading a grammar takes longer than a key may.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
};

use nur_text::{Code, Grammars, Highlighter, Line, Piece};

use crate::background::{Background, Replies};

/// The lines of a diff past this many keep the colours of their changes only.
pub(crate) const MOST_LINES: usize = 2_000;
/// While this many lines wait for their colours, further code stays plain.
const MAX_WAITING: usize = 4_096;

enum Request {
    Line(Code),
    Document { id: u64, pieces: Vec<Piece> },
}

/// A handle on the thread, which starts with the first request.
#[derive(Clone)]
pub(crate) struct Highlighting {
    requests: Arc<OnceLock<mpsc::SyncSender<Request>>>,
    replies: Replies,
    /// The id of the latest document. Work on an earlier one is dropped.
    latest: Arc<AtomicU64>,
}

/// Lines that are shown at once, and gain their colours when those come.
#[derive(Default)]
pub(crate) struct Document {
    id: u64,
    pub(crate) lines: Vec<Line>,
}

impl Document {
    /// Takes the lines if they are this document's.
    pub(crate) fn colour(&mut self, id: u64, lines: &[Line]) {
        if id == self.id {
            self.lines[..lines.len()].clone_from_slice(lines);
        }
    }
}

impl Highlighting {
    pub(crate) fn new(replies: Replies) -> Self {
        Self { requests: Arc::default(), replies, latest: Arc::default() }
    }

    /// Returns whether a [`Background::Highlighted`] will come. They come in order.
    pub(crate) fn line(&self, code: Code) -> bool {
        self.send(Request::Line(code))
    }

    /// Any code in it is answered with a [`Background::HighlightedDocument`].
    pub(crate) fn document(&self, pieces: &[Piece]) -> Document {
        let lines = pieces.iter().map(|piece| piece.line().clone()).collect();
        if !pieces.iter().any(|piece| matches!(piece, Piece::Code(_))) {
            return Document { id: 0, lines };
        }
        let id = self.latest.fetch_add(1, Ordering::Relaxed) + 1;
        self.send(Request::Document { id, pieces: pieces.iter().take(MOST_LINES).cloned().collect() });
        Document { id, lines }
    }

    fn send(&self, request: Request) -> bool {
        let requests = self.requests.get_or_init(|| {
            let (sender, requests) = mpsc::sync_channel(MAX_WAITING);
            let replies = self.replies.clone();
            let latest = self.latest.clone();
            // Without the thread, sending fails and code stays plain.
            let _ = thread::Builder::new().spawn(move || serve(&requests, &replies, &latest));
            sender
        });
        requests.try_send(request).is_ok()
    }
}

fn serve(requests: &mpsc::Receiver<Request>, replies: &Replies, latest: &AtomicU64) {
    let grammars = Grammars::load();
    let mut scrollback = Highlighter::new(&grammars);
    for request in requests {
        let reply = match request {
            Request::Line(code) => Background::Highlighted(scrollback.colour(Piece::Code(code))),
            Request::Document { id, pieces } => {
                let mut highlighter = Highlighter::new(&grammars);
                let wanted = pieces.into_iter().take_while(|_| latest.load(Ordering::Relaxed) == id);
                Background::HighlightedDocument {
                    id,
                    lines: wanted.map(|piece| highlighter.colour(piece)).collect(),
                }
            }
        };
        if replies.blocking_send(reply).is_err() {
            return;
        }
    }
}
