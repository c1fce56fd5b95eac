//! Long pastes and images, which stand in the draft as short labels.

use std::path::PathBuf;

use nur_model::Image;
use nur_protocol::Input;

use crate::{places::Places, text::count};

/// A paste past either size is folded.
const INLINE_LINES: usize = 30;
const INLINE_BYTES: usize = 4_000;
const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

enum Attachment {
    Text(String),
    File(PathBuf),
    Image(Image),
}

/// They last for the run, so that a prompt recalled from history still has its own.
#[derive(Default)]
pub(super) struct Attachments(Vec<(String, Attachment)>);

impl Attachments {
    /// What to put in the draft for a paste.
    pub(super) fn paste(&mut self, text: String, places: &Places) -> String {
        let lines = text.lines().count();
        if lines > INLINE_LINES || text.len() > INLINE_BYTES {
            return self.add("Paste", &format!(": {}", count(lines, "line")), Attachment::Text(text));
        }
        match dropped_image(&text, places) {
            Some(path) => {
                let name = format!(": {}", path.file_name().unwrap_or_default().display());
                self.add("Image", &name, Attachment::File(path))
            }
            None => text,
        }
    }

    pub(super) fn image(&mut self, image: Image) -> String {
        self.add("Image", "", Attachment::Image(image))
    }

    /// The length of the label that a text ends with.
    pub(super) fn label_ending(&self, text: &str) -> Option<usize> {
        self.0.iter().find(|(label, _)| text.ends_with(label)).map(|(label, _)| label.len())
    }

    /// Puts the pastes back, and attaches the images whose labels are still there.
    pub(super) fn input(&self, draft: &str) -> Input {
        let mut input = Input::text(draft);
        // Oldest first, so that a label quoted in a later paste stays text.
        for (label, attachment) in self.0.iter().filter(|(label, _)| draft.contains(label)) {
            match attachment {
                Attachment::Text(text) => input.text = input.text.replace(label, text),
                Attachment::File(path) => input.files.push(path.clone()),
                Attachment::Image(image) => input.images.push(image.clone()),
            }
        }
        input
    }

    fn add(&mut self, kind: &str, detail: &str, attachment: Attachment) -> String {
        let label = format!("[{kind} {}{detail}]", self.0.len() + 1);
        self.0.push((label.clone(), attachment));
        label
    }
}

/// A terminal pastes a file that is dropped on it as a path, quoted for the shell or not.
fn dropped_image(text: &str, places: &Places) -> Option<PathBuf> {
    let unquoted = shlex::split(text).filter(|words| words.len() == 1).unwrap_or_default();
    let spellings = unquoted.iter().map(String::as_str).chain([text.trim()]);
    let absolute =
        spellings.map(|path| path.trim_start_matches("file://")).filter(|path| path.starts_with(['/', '~']));
    absolute.map(|path| places.resolve(path)).find(|path| {
        let extension = path.extension().unwrap_or_default();
        IMAGE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file()
    })
}
