//! Long pastes and images, which stand in the draft as short labels.

use std::{ops::Range, path::PathBuf};

use nur_model::Image;
use nur_protocol::Input;
use nur_text::count;

use crate::directories::Directories;

/// A paste past either size is folded.
const INLINE_LINES: usize = 30;
const INLINE_BYTES: usize = 4_000;
const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

struct Attachment {
    label: String,
    content: Content,
}

enum Content {
    Text(String),
    File(PathBuf),
    Image(Image),
}

pub(super) struct FoldedPaste<'a> {
    pub(super) label: Range<usize>,
    pub(super) text: &'a str,
}

/// They last for the run, so that a prompt recalled from history still has its own.
#[derive(Default)]
pub(super) struct Attachments(Vec<Attachment>);

impl Attachments {
    /// What to put in the draft for a paste.
    pub(super) fn paste(&mut self, text: String, directories: &Directories) -> String {
        let lines = text.lines().count();
        if lines > INLINE_LINES || text.len() > INLINE_BYTES {
            return self.add("Paste", &format!(": {}", count(lines, "line")), Content::Text(text));
        }
        match dropped_image(&text, directories) {
            Some(path) => {
                let name = format!(": {}", path.file_name().unwrap_or_default().display());
                self.add("Image", &name, Content::File(path))
            }
            None => text,
        }
    }

    pub(super) fn image(&mut self, image: Image) -> String {
        self.add("Image", "", Content::Image(image))
    }

    /// The length of the label that a text ends with.
    pub(super) fn label_ending(&self, text: &str) -> Option<usize> {
        self.0
            .iter()
            .map(|attachment| &attachment.label)
            .find(|label| text.ends_with(*label))
            .map(String::len)
    }

    /// The folded paste whose label the caret touches.
    pub(super) fn paste_at(&self, draft: &str, caret: usize) -> Option<FoldedPaste<'_>> {
        self.0.iter().find_map(|Attachment { label, content }| {
            let Content::Text(text) = content else { return None };
            let (start, _) =
                draft.match_indices(label).find(|&(at, _)| (at..=at + label.len()).contains(&caret))?;
            Some(FoldedPaste { label: start..start + label.len(), text })
        })
    }

    /// Puts the pastes back, and attaches the images whose labels are still there.
    pub(super) fn input(&self, draft: &str) -> Input {
        let mut input = Input::text(draft);
        // Oldest first, so that a label quoted in a later paste stays text.
        for Attachment { label, content } in self.0.iter().filter(|one| draft.contains(&one.label)) {
            match content {
                Content::Text(text) => input.text = input.text.replace(label, text),
                Content::File(path) => input.files.push(path.clone()),
                Content::Image(image) => input.images.push(image.clone()),
            }
        }
        input
    }

    fn add(&mut self, kind: &str, detail: &str, content: Content) -> String {
        let label = format!("[{kind} {}{detail}]", self.0.len() + 1);
        self.0.push(Attachment { label: label.clone(), content });
        label
    }
}

/// A terminal pastes a file that is dropped on it as a path, quoted for the shell or not.
fn dropped_image(text: &str, directories: &Directories) -> Option<PathBuf> {
    let unquoted = shlex::split(text).filter(|words| words.len() == 1).unwrap_or_default();
    let spellings = unquoted.iter().map(String::as_str).chain([text.trim()]);
    let absolute =
        spellings.map(|path| path.trim_start_matches("file://")).filter(|path| path.starts_with(['/', '~']));
    absolute.map(|path| directories.resolve(path)).find(|path| {
        let extension = path.extension().unwrap_or_default();
        IMAGE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file()
    })
}
