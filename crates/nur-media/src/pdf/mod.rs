mod characters;
mod font;
mod text;

use lopdf::{Document, LoadOptions, ObjectId};

/// For one stream, once it is unpacked.
const MAX_STREAM_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PdfError {
    #[error("the PDF needs a password")]
    Encrypted,
    #[error("the PDF is damaged ({0})")]
    Damaged(String),
    #[error("the PDF has no page {0}")]
    NoSuchPage(usize),
}

impl From<lopdf::Error> for PdfError {
    fn from(error: lopdf::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub struct Pdf {
    document: Document,
    pages: Vec<ObjectId>,
}

impl Pdf {
    pub fn is_pdf(start: &[u8]) -> bool {
        start.starts_with(b"%PDF-")
    }

    pub fn open(bytes: &[u8]) -> Result<Self, PdfError> {
        let options = LoadOptions::with_max_decompressed_size(MAX_STREAM_BYTES);
        let document = Document::load_mem_with_options(bytes, options)?;
        let pages: Vec<_> = document.page_iter().collect();
        if document.is_encrypted() {
            return Err(PdfError::Encrypted);
        }
        if pages.is_empty() {
            return Err(PdfError::Damaged("it has no pages".into()));
        }
        Ok(Self { document, pages })
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// Pages count from 1. A scanned page has no text.
    pub fn page_text(&self, number: usize) -> Result<String, PdfError> {
        let page = self.pages.get(number.wrapping_sub(1)).ok_or(PdfError::NoSuchPage(number))?;
        Ok(text::of_page(&self.document, *page)?)
    }
}
