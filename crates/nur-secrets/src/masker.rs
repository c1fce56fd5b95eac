use std::{
    borrow::Cow,
    collections::HashSet,
    ops::Range,
    sync::{Arc, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use parking_lot::Mutex;

use crate::{colour, guess::MIN_BYTES, patterns, shown};

/// What stands in place of a secret.
pub const MASK: &str = "[masked]";

const MAX_LABELS: usize = 10_000;
/// How far before a secret its label is looked for.
const LABEL_REACH: usize = 80;

/// The word before each secret that has been masked, such as `API_KEY`. It is empty where there was none.
pub(crate) type Labels = Arc<Mutex<HashSet<String>>>;

/// Replaces secrets in text. Cheap to clone. The default knows no value, and masks nothing.
#[derive(Clone, Default)]
pub struct Masker {
    needles: Arc<Needles>,
    masks_variables: bool,
    pub(crate) labels: Labels,
}

#[derive(Default)]
struct Needles {
    /// The values, and the anchors of patterns, in order.
    sorted: Vec<Needle>,
    longest: usize,
    /// Made on first use, since many a masker is replaced before it sees any text.
    searcher: OnceLock<Option<AhoCorasick>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Needle {
    text: String,
    is_anchor: bool,
}

impl Masker {
    /// Masks exactly these values, those under six bytes apart. One of several lines is masked line
    /// by line, so that a part of it is hidden too.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        Self::build(values, [], Labels::default())
    }

    /// Also masks the credentials in URLs, tokens of well-known shapes, and lines that set a secret.
    pub(crate) fn with_patterns<'a>(values: impl IntoIterator<Item = &'a str>, labels: Labels) -> Self {
        Self { masks_variables: true, ..Self::build(values, patterns::anchors(), labels) }
    }

    /// For what a model wrote. A line of it that sets a variable to an unknown value is its own work.
    pub fn for_reply(&self) -> Self {
        Self { masks_variables: false, ..self.clone() }
    }

    fn build<'a>(
        values: impl IntoIterator<Item = &'a str>,
        anchors: impl IntoIterator<Item = &'static str>,
        labels: Labels,
    ) -> Self {
        let lines = values.into_iter().flat_map(str::lines).map(str::trim);
        let mut sorted: Vec<_> = (lines.filter(|line| line.len() >= MIN_BYTES && !MASK.contains(line)))
            .map(|line| Needle { text: line.into(), is_anchor: false })
            .chain(anchors.into_iter().map(|anchor| Needle { text: anchor.into(), is_anchor: true }))
            .collect();
        sorted.sort_unstable();
        sorted.dedup();
        let longest = sorted.iter().map(|needle| needle.text.len()).max().unwrap_or(0);
        let needles = Arc::new(Needles { sorted, longest, searcher: OnceLock::new() });
        Self { needles, masks_variables: false, labels }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return text.into();
        }
        let mut labels = self.labels.lock();
        mask_spans(text, spans, |before| note_label(&mut labels, before)).into()
    }

    /// Takes note of the masks in text that an earlier run showed.
    pub fn recall(&self, shown: &str) {
        for (at, _) in shown.match_indices(MASK) {
            let start = line_start(&shown[..at]);
            if precedes_value(&start) {
                note_label(&mut self.labels.lock(), &start);
            }
        }
    }

    /// Masks a text where it is, and says whether it held a secret.
    pub fn mask_in_place(&self, text: &mut String) -> bool {
        let Cow::Owned(masked) = self.mask(text) else { return false };
        *text = masked;
        true
    }

    /// Where the secrets are, in order, with those that overlap joined.
    pub(crate) fn spans(&self, text: &str) -> Vec<Range<usize>> {
        // A code may hold a secret too, as a link does.
        let mut spans = self.matches(text);
        spans.extend(colour::find_as_shown(text, |shown| self.matches(shown)));
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            if overlaps {
                last.end = last.end.max(next.end);
            }
            overlaps
        });
        spans
    }

    fn matches(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = if self.masks_variables { shown::variables(text).collect() } else { Vec::new() };
        for (start, needle) in self.needles_in(text) {
            if needle.is_anchor {
                spans
                    .extend(patterns::find(&text[start..]).iter().map(|at| start + at.start..start + at.end));
            } else {
                spans.push(start..start + needle.text.len());
            }
        }
        spans
    }

    /// Where the end of `text` starts to depend on what follows it.
    pub(crate) fn undecided_from(&self, text: &str) -> usize {
        let tail = text.len().saturating_sub(self.needles.longest)..text.len();
        let cut_needle =
            tail.into_iter().find(|&at| text.get(at..).is_some_and(|end| self.begins_a_needle(end)));
        let mut from = cut_needle.unwrap_or(text.len());
        // Each step back may land inside an earlier word or value.
        let floor = text
            .floor_char_boundary(text.len().saturating_sub(2 * patterns::MAX_BYTES + self.needles.longest));
        let needles: Vec<_> = self.needles_in(&text[floor..]).collect();
        for (start, needle) in needles.into_iter().rev() {
            let start = floor + start;
            let is_cut = start < from
                && if needle.is_anchor {
                    !text[start..from].contains(patterns::ends_word)
                } else {
                    from < start + needle.text.len()
                };
            if is_cut {
                from = start;
            }
        }
        from
    }

    fn begins_a_needle(&self, start: &str) -> bool {
        let sorted = &self.needles.sorted;
        let next = sorted.partition_point(|needle| needle.text.as_str() <= start);
        sorted.get(next).is_some_and(|needle| needle.text.starts_with(start))
    }

    /// The longest needle at each place where one starts.
    fn needles_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, &'a Needle)> {
        let Needles { sorted, searcher, .. } = &*self.needles;
        let build = || {
            let mut builder = AhoCorasick::builder();
            // A full table would take milliseconds to build. This one fails only past gigabytes.
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
            builder.build(sorted.iter().map(|needle| &needle.text)).ok()
        };
        let mut from = 0;
        std::iter::from_fn(move || {
            let is_hopeless = sorted.is_empty() || from >= text.len();
            let searcher = if is_hopeless { None } else { searcher.get_or_init(build).as_ref() }?;
            let found = searcher.find(Input::new(text).range(from..))?;
            from = found.start() + 1;
            Some((found.start(), &sorted[found.pattern()]))
        })
    }
}

/// The spans are in order and apart. `on_mask` is given the result so far, before each mask.
pub(crate) fn mask_spans(text: &str, spans: Vec<Range<usize>>, mut on_mask: impl FnMut(&str)) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for span in spans {
        masked.push_str(&text[done..span.start]);
        on_mask(&masked);
        masked.push_str(MASK);
        done = span.end;
    }
    masked + &text[done..]
}

fn note_label(labels: &mut HashSet<String>, before: &str) {
    if labels.len() < MAX_LABELS {
        labels.insert(label_before(before).unwrap_or_default());
    }
}

/// The last name on the line that `text` ends with.
pub(crate) fn label_before(text: &str) -> Option<String> {
    line_start(text)
        .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .find(|word| word.contains(char::is_alphabetic))
        .map(String::from)
}

/// The last line of a text, as far back as a label may be. The end of a colour code would pass for one.
fn line_start(text: &str) -> Cow<'_, str> {
    let near = &text[text.ceil_char_boundary(text.len().saturating_sub(LABEL_REACH))..];
    nur_output::strip_escapes(near.rsplit('\n').next().unwrap_or_default())
}

/// Whether the start of a line leads to a value, and not to a word of a sentence.
pub(crate) fn precedes_value(start: &str) -> bool {
    let is_in_string = ['"', '`'].iter().any(|quote| start.matches(*quote).count() % 2 == 1);
    let follows_flag = start.split_whitespace().next_back().is_some_and(|word| word.starts_with('-'));
    is_in_string
        || follows_flag
        || start.trim_end().ends_with(['\'', '=', ':', '>'])
        || !start.contains(char::is_alphanumeric)
}
