//! An inverted index that is built once, and BM25 over several of them.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::words::{Term, for_each_term, query_terms};

/// How soon more of the same word stops counting.
const SATURATION: f32 = 1.2;
/// How much a long document is marked down.
const LENGTH_WEIGHT: f32 = 0.75;

/// Documents are numbered in the order that they were added.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Keywords {
    lengths: Vec<u32>,
    /// In order, each with where its postings end.
    terms: Vec<(Term, u32)>,
    /// Pairs of the gap since the last document and a count. They stay packed, so loading is a copy.
    #[serde(with = "serde_bytes")]
    postings: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Builder {
    lengths: Vec<u32>,
    postings: FxHashMap<Term, Vec<(u32, u32)>>,
}

impl Builder {
    /// Adds a document made of these texts, each word of which counts as often as its weight.
    pub(crate) fn add<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, u32)>) {
        let document = self.lengths.len() as u32;
        let mut length = 0;
        for (text, weight) in fields {
            for_each_term(text, |term| {
                length += 1;
                let postings = self.postings.entry(term).or_default();
                match postings.last_mut() {
                    Some((last, count)) if *last == document => *count += weight,
                    _ => postings.push((document, weight)),
                }
            });
        }
        self.lengths.push(length);
    }

    pub(crate) fn finish(self) -> Keywords {
        let mut lists: Vec<_> = self.postings.into_iter().collect();
        lists.sort_unstable_by_key(|(term, _)| *term);
        let mut terms = Vec::with_capacity(lists.len());
        let mut postings = Vec::new();
        for (term, list) in lists {
            let mut previous = 0;
            for (document, count) in list {
                postings =
                    postcard::to_extend(&(document - previous, count), postings).expect("a vector grows");
                previous = document;
            }
            terms.push((term, postings.len() as u32));
        }
        Keywords { lengths: self.lengths, terms, postings }
    }
}

impl Keywords {
    /// The documents that have `term`, each with how often.
    fn postings(&self, term: Term) -> impl Iterator<Item = (usize, u32)> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |before| self.terms[before].1 as usize);
        let found = self.terms.binary_search_by_key(&term, |(term, _)| *term);
        let mut bytes = found.map_or(&[][..], |index| &self.postings[start(index)..start(index + 1)]);
        let mut document = 0;
        std::iter::from_fn(move || {
            let ((gap, count), rest) = postcard::take_from_bytes::<(u32, u32)>(bytes).ok()?;
            bytes = rest;
            document += gap as usize;
            Some((document, count))
        })
    }
}

/// The score of every document of `parts`, one part after another. It is 0 for those that do not
/// match, and for those that `eligible` leaves out.
pub(crate) fn scores(parts: &[&Keywords], eligible: &[bool], query: &str) -> Vec<f32> {
    let total: u64 = parts.iter().flat_map(|part| &part.lengths).map(|&length| u64::from(length)).sum();
    let average = total as f32 / eligible.len() as f32;
    let documents = eligible.iter().filter(|&&eligible| eligible).count() as f32;
    let mut scores = vec![0.0; eligible.len()];
    let mut matches = Vec::new();
    for term in query_terms(query) {
        let mut first = 0;
        for part in parts {
            for (document, count) in part.postings(term).filter(|(document, _)| eligible[first + document]) {
                let damping = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * part.lengths[document] as f32 / average;
                matches.push((first + document, count as f32 / (count as f32 + SATURATION * damping)));
            }
            first += part.lengths.len();
        }
        let rarity = ((documents + 1.0) / (matches.len() as f32 + 0.5)).ln();
        matches.drain(..).for_each(|(document, strength)| scores[document] += rarity * strength);
    }
    scores
}
