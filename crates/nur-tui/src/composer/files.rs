//! Files for `@`, listed and matched off the key path.
//!
//! Nothing is scanned until the first `@`. One thread walks and another matches, so answers come
//! while the walk goes on. A later walk replaces the list only once it is whole.

use std::{
    cmp::Reverse,
    fs,
    path::Path,
    sync::mpsc::{Receiver, Sender, channel},
    thread,
    time::{Duration, Instant},
};

use ignore::WalkBuilder;
use tokio::sync::mpsc::UnboundedSender;

use crate::{Background, menu::Fuzzy, places::Places};

const RESULTS: usize = 50;
const BATCH: usize = 4_096;
const SCORING_THREADS: usize = 4;
/// Paths past this many are not offered.
const MOST_PATHS: usize = 1_000_000;
/// A list older than this is made again when the next mention begins.
const FRESH: Duration = Duration::from_secs(2);

enum Message {
    Query { text: String, begins: bool },
    Found(Vec<String>),
    Walked(Vec<String>),
    Stop,
}

/// Answers with [`Background::Files`], and again whenever it knows better.
pub(super) struct Finder(Sender<Message>);

impl Finder {
    pub(super) fn start(places: Places, replies: UnboundedSender<Background>) -> Self {
        let (sender, messages) = channel();
        let own = sender.clone();
        // Without the thread there are no suggestions, and a typed path still works.
        let _ = thread::Builder::new().spawn(move || serve(&places, &messages, &own, &replies));
        Self(sender)
    }

    pub(super) fn query(&self, text: &str, begins: bool) {
        let _ = self.0.send(Message::Query { text: text.into(), begins });
    }
}

impl Drop for Finder {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

fn serve(
    places: &Places,
    messages: &Receiver<Message>,
    own: &Sender<Message>,
    replies: &UnboundedSender<Background>,
) {
    let (mut index, mut next) = (Index::default(), Vec::new());
    let (mut query, mut walking, mut walked) = (String::new(), false, None::<Instant>);
    while let Ok(first) = messages.recv() {
        for message in [first].into_iter().chain(messages.try_iter()) {
            match message {
                Message::Query { text, begins } => {
                    query = text;
                    if begins
                        && !walking
                        && places.is_project()
                        && walked.is_none_or(|at| at.elapsed() > FRESH)
                    {
                        let (root, own) = (places.cwd.clone(), own.clone());
                        walking = thread::Builder::new().spawn(move || walk(&root, &own)).is_ok();
                    }
                }
                Message::Found(paths) if walked.is_none() => index.paths.extend(paths),
                Message::Found(paths) => next.extend(paths),
                Message::Walked(paths) => {
                    if walked.is_some() {
                        index = Index { paths: std::mem::take(&mut next), ..Index::default() };
                    }
                    index.paths.extend(paths);
                    (walking, walked) = (false, Some(Instant::now()));
                }
                Message::Stop => return,
            }
        }
        let outside = query.starts_with(['/', '~']) || query.starts_with("./") || query.starts_with("../");
        let paths = if outside || !places.is_project() { list(places, &query) } else { index.search(&query) };
        let _ = replies.send(Background::Files { query: query.clone(), paths });
    }
}

fn walk(root: &Path, found: &Sender<Message>) {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let mut batch = Vec::new();
    for entry in walk.build().flatten().skip(1).take(MOST_PATHS) {
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
        batch.extend(path.map(|path| with_slash(path, entry.file_type().is_some_and(|kind| kind.is_dir()))));
        if batch.len() == BATCH && found.send(Message::Found(std::mem::take(&mut batch))).is_err() {
            return;
        }
    }
    let _ = found.send(Message::Walked(batch));
}

/// Completes one directory at a time, as a shell does.
fn list(places: &Places, query: &str) -> Vec<String> {
    let (directory, name) = query.split_at(query.rfind('/').map_or(0, |slash| slash + 1));
    let entries = fs::read_dir(places.resolve(directory)).into_iter().flatten().flatten();
    let names =
        entries.filter_map(|entry| Some(with_slash(entry.file_name().to_str()?, entry.path().is_dir())));
    let paths = names.filter(|found| name.starts_with('.') || !found.starts_with('.')).collect();
    Index { paths, ..Index::default() }.search(name).iter().map(|name| format!("{directory}{name}")).collect()
}

fn with_slash(path: &str, is_directory: bool) -> String {
    [path, if is_directory { "/" } else { "" }].concat()
}

#[derive(Default)]
struct Index {
    paths: Vec<String>,
    /// The last query, how many paths it saw, and which matched: a longer one need try no others.
    last: (String, usize, Vec<usize>),
}

impl Index {
    fn search(&mut self, query: &str) -> Vec<String> {
        let (before, seen, matched) = std::mem::take(&mut self.last);
        let (seen, matched) = if query.starts_with(&before) { (seen, matched) } else { (0, Vec::new()) };
        let candidates: Vec<_> = matched.into_iter().chain(seen..self.paths.len()).collect();
        let mut scored = self.score(query, &candidates);
        self.last = (query.into(), self.paths.len(), scored.iter().map(|&(_, at)| at).collect());

        let rank = |&(score, at): &(u32, usize)| {
            let path = &self.paths[at];
            (Reverse(score), path.starts_with('.'), path.len(), path)
        };
        if scored.len() > RESULTS {
            scored.select_nth_unstable_by_key(RESULTS, rank);
            scored.truncate(RESULTS);
        }
        scored.sort_unstable_by_key(rank);
        scored.into_iter().map(|(_, at)| self.paths[at].clone()).collect()
    }

    /// A long list is shared among threads.
    fn score(&self, query: &str, candidates: &[usize]) -> Vec<(u32, usize)> {
        let score = |share: &[usize]| -> Vec<_> {
            let mut fuzzy = Fuzzy::new(query);
            share.iter().filter_map(|&at| Some((fuzzy.score(&self.paths[at])?, at))).collect()
        };
        let mut shares = candidates.chunks(candidates.len().div_ceil(SCORING_THREADS).max(4 * BATCH));
        thread::scope(|scope| {
            let own = shares.next().unwrap_or_default();
            let others: Vec<_> = shares.map(|share| scope.spawn(move || score(share))).collect();
            let mut scored = score(own);
            scored.extend(others.into_iter().flat_map(|other| other.join().unwrap_or_default()));
            scored
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_covers_a_long_list_as_it_grows_and_as_the_query_changes() {
        let mut index = Index { paths: (0..20_000).map(|n| format!("{n}.c")).collect(), ..Index::default() };
        assert_eq!(index.search("19999"), ["19999.c"]);
        index.paths.push("19999.h".into());
        assert_eq!(index.search("19999.h"), ["19999.h"]);
        assert_eq!(index.search("10000"), ["10000.c"]);
    }
}
