//! All that was shown, with nothing folded. Older lines go to a nameless file, so that memory
//! stays flat however long the session.

use std::{fs::File, io, os::unix::fs::FileExt};

use nur_text::Line;

/// About how much memory the recent lines may take.
const RECENT_BYTES: usize = 128 * 1024;

#[derive(Default)]
pub(crate) struct Transcript {
    file: Option<File>,
    chunks: Vec<Chunk>,
    recent: Vec<Line>,
    recent_bytes: usize,
}

/// Some lines in the file.
struct Chunk {
    offset: u64,
    bytes: usize,
    lines: usize,
}

impl Transcript {
    /// Returns the line's place, which holds until the next [`Self::spill`].
    pub(super) fn push(&mut self, line: Line) -> usize {
        self.recent_bytes += 2 * size_of::<Line>() + line.text().len();
        self.recent.push(line);
        self.recent.len() - 1
    }

    pub(super) fn replace(&mut self, place: usize, line: Line) {
        self.recent[place] = line;
    }

    pub(super) fn last(&self) -> Option<&Line> {
        self.recent.last()
    }

    /// Where the file cannot be written, the lines stay in memory.
    pub(super) fn spill(&mut self) {
        if self.recent_bytes > RECENT_BYTES {
            self.recent_bytes = 0;
            let _ = self.write_all_but_last();
        }
    }

    fn write_all_but_last(&mut self) -> io::Result<()> {
        let lines = self.recent.len() - 1;
        let bytes = postcard::to_stdvec(&self.recent[..lines]).map_err(io::Error::other)?;
        let offset = self.chunks.last().map_or(0, |chunk| chunk.offset + chunk.bytes as u64);
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        self.file.insert(file).write_all_at(&bytes, offset)?;
        self.chunks.push(Chunk { offset, bytes: bytes.len(), lines });
        self.recent.drain(..lines);
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.spilled() + self.recent.len()
    }

    pub(crate) fn lines_from(&self, start: usize) -> impl Iterator<Item = Line> {
        let spilled = self.spilled();
        let chunks = if start < spilled { &self.chunks[..] } else { &[] };
        let older = chunks.iter().flat_map(|chunk| self.read(chunk).unwrap_or_default()).skip(start);
        older.chain(self.recent[start.saturating_sub(spilled)..].iter().cloned())
    }

    fn spilled(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.lines).sum()
    }

    fn read(&self, chunk: &Chunk) -> Option<Vec<Line>> {
        let mut bytes = vec![0; chunk.bytes];
        self.file.as_ref()?.read_exact_at(&mut bytes, chunk.offset).ok()?;
        postcard::from_bytes(&bytes).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use nur_text::Style;

    #[test]
    fn every_line_comes_back_though_few_stay_in_memory() {
        let lines: Vec<_> =
            (0..5_000).map(|n| Line::new(&format!("líne {n}"), Style::RED).hanging(2)).collect();
        let mut transcript = Transcript::default();
        for line in &lines {
            transcript.push(line.clone());
            transcript.spill();
        }
        assert!(transcript.recent.len() < 1_000);
        assert_eq!(transcript.len(), lines.len());
        for start in [0, 1_234, 4_999, 5_000] {
            assert_eq!(transcript.lines_from(start).collect::<Vec<_>>(), lines[start..]);
        }
    }
}
