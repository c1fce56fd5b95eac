//! The segments of a tree, kept in step with its files.

use std::path::PathBuf;

use super::{
    CodeOptions,
    scan::{Changes, Listing, Scan, Stamp, scan},
    segment::{Chunk, Segment},
};
use crate::{
    Result, keywords, parallel,
    store::{self, Store},
};

/// The source that goes into one segment. It bounds the memory of a build, and the cost of a repair.
const SEGMENT_BYTES: u64 = 4 << 20;
/// Each edit leaves a small segment, and past this many they are made into one.
const MAX_SMALL_SEGMENTS: usize = 8;

struct Part {
    path: PathBuf,
    segment: Segment,
    /// For each file, whether this entry is the one that matches the disk.
    live: Vec<bool>,
}

impl Part {
    fn files(&self, live: bool) -> impl Iterator<Item = &(String, Stamp)> {
        self.segment.files.iter().zip(&self.live).filter(move |(_, is)| **is == live).map(|(file, _)| file)
    }

    fn live_bytes(&self) -> u64 {
        self.files(true).map(|(_, stamp)| stamp.bytes()).sum()
    }
}

#[derive(Default)]
pub(super) struct Tree {
    parts: Vec<Part>,
    /// `None` until the store has been loaded and brought up to date.
    scan: Option<Scan>,
}

impl Tree {
    /// The store as it is, with no look at the files.
    pub(super) fn stored(options: &CodeOptions) -> Result<Self> {
        let part =
            |(path, segment): (_, Segment)| Part { path, live: vec![true; segment.files.len()], segment };
        Ok(Self { parts: store_of(options).load()?.into_iter().map(part).collect(), scan: None })
    }

    /// Finds out which entries hold, and returns the files that have none.
    pub(super) fn compare(&mut self, options: &CodeOptions) -> (Listing, Scan) {
        let (mut listing, scan) = scan(options, self.scan.take());
        for Part { segment, live, .. } in &mut self.parts {
            for ((path, stamp), live) in segment.files.iter().zip(live) {
                *live = listing.get(path) == Some(stamp) && listing.remove(path).is_some();
            }
        }
        (listing, scan)
    }

    pub(super) fn refresh(&mut self, options: &CodeOptions) -> Result<()> {
        let changes = self.scan.as_mut().and_then(|scan| scan.changes(options));
        if changes.as_ref().is_some_and(Changes::is_empty) {
            return Ok(());
        }
        // Another process may have cleared the store, or replaced parts of it.
        let is_whole = self.scan.is_some() && self.parts.iter().all(|part| part.path.exists());
        // The scan is put back only after a build, so that a failed one is made up for.
        let (listing, scan) =
            match changes.filter(|_| is_whole).and_then(|changes| Some((changes, self.scan.take()?))) {
                Some((changes, scan)) => (self.forget(changes), scan),
                None => {
                    if !is_whole {
                        self.parts = Self::stored(options)?.parts;
                    }
                    self.compare(options)
                }
            };
        let mut files: Vec<_> = listing.into_iter().collect();
        for part in self.retire(options) {
            files.extend(part.files(true).cloned());
            store::discard(&part.path);
        }
        files.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        self.parts.extend(build(options, &files)?);
        self.scan = Some(scan);
        Ok(())
    }

    /// Marks the entries of changed files as stale, and returns those of the files that remain.
    fn forget(&mut self, changes: Changes) -> Listing {
        for Part { segment, live, .. } in &mut self.parts {
            for ((path, _), live) in segment.files.iter().zip(live) {
                *live &= !changes.contains_key(path);
            }
        }
        changes.into_iter().filter_map(|(path, stamp)| Some((path, stamp?))).collect()
    }

    /// Takes out the parts that are mostly stale, that know of a file now forbidden, or that are
    /// too many for their size.
    fn retire(&mut self, options: &CodeOptions) -> Vec<Part> {
        let is_spoilt = |part: &mut Part| {
            part.files(false).count() * 2 > part.live.len()
                || part.files(false).any(|(path, _)| !(options.allows)(&options.root.join(path)))
        };
        let mut retired: Vec<_> = self.parts.extract_if(.., is_spoilt).collect();
        let is_small = |part: &Part| part.live_bytes() < SEGMENT_BYTES / 8;
        if self.parts.iter().filter(|part| is_small(part)).count() > MAX_SMALL_SEGMENTS {
            retired.extend(self.parts.extract_if(.., |part| is_small(part)));
        }
        retired
    }

    pub(super) fn file_count(&self) -> usize {
        self.parts.iter().map(|part| part.files(true).count()).sum()
    }

    /// Every chunk in the order of its score, with its file's path if it is live.
    pub(super) fn chunks(&self) -> impl Iterator<Item = Option<(&str, Chunk)>> {
        self.parts.iter().flat_map(|Part { segment, live, .. }| {
            segment.chunks.iter().map(|chunk| {
                let file = chunk.file as usize;
                live[file].then(|| (segment.files[file].0.as_str(), *chunk))
            })
        })
    }

    /// The chunk that has this place among the scores.
    pub(super) fn chunk(&self, mut place: usize) -> Option<(&str, Chunk)> {
        for Part { segment, .. } in &self.parts {
            match segment.chunks.get(place) {
                Some(chunk) => return Some((&segment.files[chunk.file as usize].0, *chunk)),
                None => place -= segment.chunks.len(),
            }
        }
        None
    }

    pub(super) fn scores(&self, eligible: &[bool], query: &str) -> Vec<f32> {
        let parts: Vec<_> = self.parts.iter().map(|part| &part.segment.keywords).collect();
        keywords::scores(&parts, eligible, query)
    }
}

fn store_of(options: &CodeOptions) -> Store {
    Store { folder: options.store.clone(), extension: "words".into() }
}

/// Each part is saved as it is finished, so a build that is cut short is not lost.
fn build(options: &CodeOptions, files: &[(String, Stamp)]) -> Result<Vec<Part>> {
    let mut bytes = 0;
    let is_full = |(_, stamp): &(String, Stamp)| {
        bytes = bytes % SEGMENT_BYTES + stamp.bytes();
        bytes >= SEGMENT_BYTES
    };
    let part = |batch: &&[(String, Stamp)]| {
        let segment = Segment::build(&options.root, batch);
        Ok(Part { path: store_of(options).save(&segment)?, live: vec![true; batch.len()], segment })
    };
    parallel::map(&Vec::from_iter(files.split_inclusive(is_full)), part).into_iter().collect()
}
