//! Files for `@`, listed and matched off the key path.
//!
//! Nothing is scanned until the first `@`. One thread walks and another matches, so answers come
//! while the walk goes on. A later walk replaces the list only once it is whole.

use std::{
    cmp::Reverse,
    fs,
    path::Path,
    sync::mpsc::{Receiver, SyncSender, sync_channel},
    thread,
    time::{Duration, Instant},
};

use nur_walk::Walk;

use crate::{
    background::{Background, Replies},
    directories::Directories,
    menu::Fuzzy,
};

const RESULTS: usize = 50;
const BATCH: usize = 4_096;
/// Where more paths than this match, only the likeliest are scored.
const SHORTLIST: usize = 2_000;
/// Paths past this many are not offered.
const MOST_PATHS: usize = 1_000_000;
/// Room for all the batches of a walk, and for more keys than are typed during one search.
const MAX_WAITING: usize = MOST_PATHS / BATCH + 1024;
/// A list older than this is made again when the next mention begins.
const FRESH: Duration = Duration::from_secs(2);

enum Message {
    Query { text: String, begins: bool },
    Found(Vec<String>),
    Walked(Vec<String>),
    Stop,
}

/// Answers with [`Background::Files`], and again whenever it knows better.
pub(super) struct Finder(SyncSender<Message>);

impl Finder {
    pub(super) fn start(directories: Directories, replies: Replies) -> Self {
        let (sender, messages) = sync_channel(MAX_WAITING);
        let own = sender.clone();
        // Without the thread there are no suggestions, and a typed path still works.
        let _ = thread::Builder::new().spawn(move || serve(&directories, &messages, &own, &replies));
        Self(sender)
    }

    pub(super) fn query(&self, text: &str, begins: bool) {
        let _ = self.0.try_send(Message::Query { text: text.into(), begins });
    }
}

impl Drop for Finder {
    fn drop(&mut self) {
        let _ = self.0.try_send(Message::Stop);
    }
}

fn serve(
    directories: &Directories,
    messages: &Receiver<Message>,
    own: &SyncSender<Message>,
    replies: &Replies,
) {
    let mut known = Vec::new();
    let mut next = Vec::new();
    let mut query = String::new();
    let mut walking = false;
    let mut walked = None::<Instant>;
    while let Ok(first) = messages.recv() {
        for message in [first].into_iter().chain(messages.try_iter()) {
            match message {
                Message::Query { text, begins } => {
                    query = text;
                    if begins
                        && !walking
                        && directories.is_project()
                        && walked.is_none_or(|at| at.elapsed() > FRESH)
                    {
                        let directories = directories.clone();
                        let own = own.clone();
                        walking = thread::Builder::new().spawn(move || walk(&directories, &own)).is_ok();
                    }
                }
                Message::Found(paths) if walked.is_none() => known.extend(paths),
                Message::Found(paths) => next.extend(paths),
                Message::Walked(paths) => {
                    if walked.is_some() {
                        known = std::mem::take(&mut next);
                    }
                    known.extend(paths);
                    walking = false;
                    walked = Some(Instant::now());
                }
                Message::Stop => return,
            }
        }
        let outside = query.starts_with(['/', '~']) || query.starts_with("./") || query.starts_with("../");
        let paths = if outside || !directories.is_project() {
            list(directories, &query)
        } else {
            search(&known, &query)
        };
        let is_file = directories.resolve(&query).is_file();
        if replies.blocking_send(Background::Files { query: query.clone(), paths, is_file }).is_err() {
            return;
        }
    }
}

fn walk(Directories { cwd: root, home }: &Directories, found: &SyncSender<Message>) {
    let walk = Walk::seen_from(root, root, home.as_deref()).builder(|_| true);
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
fn list(directories: &Directories, query: &str) -> Vec<String> {
    let (directory, name) = query.split_at(query.rfind('/').map_or(0, |slash| slash + 1));
    let entries = fs::read_dir(directories.resolve(directory)).into_iter().flatten().flatten();
    let names =
        entries.filter_map(|entry| Some(with_slash(entry.file_name().to_str()?, entry.path().is_dir())));
    let paths: Vec<_> = names.filter(|found| name.starts_with('.') || !found.starts_with('.')).collect();
    search(&paths, name).iter().map(|name| format!("{directory}{name}")).collect()
}

fn with_slash(path: &str, is_directory: bool) -> String {
    [path, if is_directory { "/" } else { "" }].concat()
}

/// A path that matches, with what decides whether it is worth a score.
struct Candidate<'a> {
    pieces: usize,
    path: &'a String,
}

fn search(paths: &[String], query: &str) -> Vec<String> {
    let mut fuzzy = Fuzzy::new(query);
    let words: Vec<_> = query.split_whitespace().map(str::to_ascii_lowercase).collect();
    let is_plain = query.is_ascii();
    let mut likely: Vec<_> = paths
        .iter()
        .filter_map(|path| {
            let pieces = if is_plain && path.is_ascii() {
                words.iter().map(|word| pieces(word, path)).sum::<Option<usize>>()?
            } else {
                fuzzy.score(path).map(|_| words.len())?
            };
            Some(Candidate { pieces, path })
        })
        .collect();
    if likely.len() > SHORTLIST {
        likely.select_nth_unstable_by_key(SHORTLIST, |candidate| (candidate.pieces, candidate.path.len()));
        likely.truncate(SHORTLIST);
    }
    likely.sort_by_cached_key(|&Candidate { path, .. }| {
        (Reverse(fuzzy.score(path)), path.starts_with('.'), path.len(), path)
    });
    likely.into_iter().take(RESULTS).map(|candidate| candidate.path.clone()).collect()
}

/// Into about how many pieces a word in lower case must be cut to be found in a path, if it can be.
/// This is many times quicker than a score.
fn pieces(word: &str, path: &str) -> Option<usize> {
    let mut rest = path.bytes().rev();
    let mut pieces = 1;
    for (index, letter) in word.bytes().rev().enumerate() {
        let skipped = rest.position(|byte| byte.to_ascii_lowercase() == letter)?;
        pieces += usize::from(index > 0 && skipped > 0);
    }
    Some(if pieces > 1 && path.contains(word) { 1 } else { pieces })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_path_comes_first_however_many_match() {
        let mut paths: Vec<_> = (0..3 * SHORTLIST).map(|n| format!("p/a/r/s/e/r{n}.rs")).collect();
        paths.extend(["deep/in/the/tree/parser.rs", "docs/Café Menu.md"].map(String::from));
        for (query, best) in [
            ("parser", "deep/in/the/tree/parser.rs"),
            ("PARSER.rs", "deep/in/the/tree/parser.rs"),
            ("parser tree", "deep/in/the/tree/parser.rs"),
            ("r5999", "p/a/r/s/e/r5999.rs"),
            ("cafe", "docs/Café Menu.md"),
            ("é m", "docs/Café Menu.md"),
        ] {
            assert_eq!(search(&paths, query)[0], best, "{query}");
        }
        assert_eq!(search(&paths, "").len(), RESULTS);
        assert!(search(&paths, "zz").is_empty());
    }
}
