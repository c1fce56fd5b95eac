//! The index of one batch of files.

use std::{fs, ops::Range, path::Path, thread};

use serde::{Deserialize, Serialize};

use super::scan::Stamp;
use crate::{
    chunks, fingerprint,
    keywords::{Builder, Keywords},
};

/// How many times a word counts in the line that names a definition.
const HEADING_WEIGHT: u32 = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct Segment {
    pub files: Vec<(String, Stamp)>,
    /// In the order of the documents of `keywords`.
    pub chunks: Vec<Chunk>,
    pub keywords: Keywords,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Chunk {
    pub file: u32,
    start: u32,
    end: u32,
    /// The fingerprint of its passage, so a chunk that an edit only moved keeps its vector.
    pub key: u64,
}

impl Chunk {
    pub(super) fn lines(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Segment {
    /// A file that is not text is listed with no chunks, so that it is not read again.
    pub(super) fn build(root: &Path, files: &[(String, Stamp)]) -> Self {
        thread::sleep(files.iter().map(|(_, stamp)| stamp.time_to_settle()).max().unwrap_or_default());
        let mut chunks = Vec::new();
        let mut keywords = Builder::default();
        for (file, (path, _)) in (0..).zip(files) {
            let text = read(root, path);
            let lines: Vec<_> = text.lines().collect();
            for span in chunks::split(&lines) {
                let passage = passage(path, &lines[span.lines.clone()]);
                let headings = span.headings.iter().map(|&line| (lines[line], HEADING_WEIGHT - 1));
                keywords.add(headings.chain([(passage.as_str(), 1)]));
                let start = span.lines.start as u32;
                let end = span.lines.end as u32;
                chunks.push(Chunk { file, start, end, key: fingerprint(passage) });
            }
        }
        Self { files: files.into(), chunks, keywords: keywords.finish() }
    }
}

/// Empty for a file that is binary or cannot be read.
pub(super) fn read(root: &Path, path: &str) -> String {
    let bytes = fs::read(root.join(path)).ok().filter(|bytes| !bytes.contains(&0)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
}

/// What is searched and embedded for a chunk.
pub(super) fn passage(path: &str, lines: &[&str]) -> String {
    format!("{path}\n{}", lines.join("\n"))
}
