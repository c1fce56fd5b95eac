//! `@path` in an instruction file, which brings in that file too.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Parser, Tag};

use super::{Search, Source};
use crate::Problem;

const MAX_DEPTH: usize = 5;
/// For all that one search imports. It is more than most models' windows hold.
const MAX_IMPORTED_BYTES: usize = 1 << 20;
const MAX_PATH_BYTES: usize = 1024;
const MAX_MENTIONS: usize = 1000;
/// What may follow a path in a sentence.
const CLOSERS: &str = ".,;:!?)]}>*_\"'’”";
/// In Chinese and Japanese text, these end a path with no space after them.
const WIDE_PUNCTUATION: &str = "，。、；：！？）」』】（「『【";

impl Search<'_> {
    pub(super) fn import_from(&mut self, file: &Path, text: &str, source: &Source, depth: usize) {
        self.files.visited.extend(file.canonicalize());
        for mention in mentions(text).take(MAX_MENTIONS) {
            let Some(path) = self.locate(file, &mention) else {
                if mention.starts_with(['.', '~']) && mention.contains('/') || mention.ends_with(".md") {
                    self.found
                        .problems
                        .push(Problem::unsupported(file, format!("its import @{mention} is no file")));
                }
                continue;
            };
            if let Err(reason) = self.import(&path, source, depth) {
                self.found
                    .problems
                    .push(Problem::incomplete(file, format!("@{mention} is not imported, since {reason}")));
            }
        }
    }

    fn import(&mut self, path: &Path, source: &Source, depth: usize) -> Result<(), String> {
        let real = path.canonicalize().map_err(|error| error.to_string())?;
        // The user's own file may name one in the project, which is then the project's to answer for.
        let project = self.files.places.project.as_ref().filter(|root| path.starts_with(root));
        let source = Source { within: source.within.clone().or(project.cloned()), ..source.clone() };
        if let Some(root) = &source.within {
            let inside = real.strip_prefix(root).map_err(|_| "it is outside the project")?;
            let is_in_git = inside.iter().any(|name| name.eq_ignore_ascii_case(".git"));
            if is_in_git || !(self.may_read)(path) || !(self.may_read)(&real) {
                return Err("it is secret, or a rule keeps it from the model".into());
            }
        }
        if self.files.visited.contains(&real) {
            return Ok(());
        }
        if depth == MAX_DEPTH {
            return Err(format!("imports may be {MAX_DEPTH} deep at most"));
        }
        if self.imported_bytes > MAX_IMPORTED_BYTES {
            return Err(format!("imports may come to {} MB at most", MAX_IMPORTED_BYTES >> 20));
        }
        self.files.visited.insert(real.clone());
        if let Some(text) = self.read(&real, &source) {
            self.imported_bytes += text.len();
            self.add(&real, &text, &source, depth + 1);
        }
        Ok(())
    }

    /// The file that a mention names, from beside the file that it is in.
    fn locate(&self, file: &Path, mention: &str) -> Option<PathBuf> {
        let without_anchor = mention.split('#').next()?.trim_end_matches(|c| CLOSERS.contains(c));
        // An instruction file is often a link into a repository of dotfiles, and its imports are there.
        let folders = [file.into(), file.canonicalize().ok()?].map(|file: PathBuf| file.with_file_name(""));
        let home = self.files.places.user_home.as_deref();
        let in_each = |name| folders.iter().map(move |folder| nur_fs::absolute(name, folder, home));
        [mention, without_anchor].into_iter().flat_map(in_each).find(|path| path.is_file())
    }
}

/// What follows each `@` that starts a word outside code and comments, without the punctuation after it.
fn mentions(text: &str) -> impl Iterator<Item = String> {
    let literal: Vec<Range<usize>> = (Parser::new(text).into_offset_iter())
        .filter(|(event, range)| match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
            Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
                text[range.clone()].trim_start().starts_with("<!--")
            }
            _ => false,
        })
        .map(|(_, range)| range)
        .collect();
    text.match_indices('@').filter_map(move |(at, _)| {
        let is_literal = literal
            .get(literal.partition_point(|range| range.end <= at))
            .is_some_and(|range| range.contains(&at));
        let is_in_a_word = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || "\\/.@".contains(c));
        (!is_literal && !is_in_a_word).then(|| path_at(&text[at + 1..])).filter(|path| !path.is_empty())
    })
}

fn path_at(text: &str) -> String {
    let mut path = String::new();
    for c in text.chars() {
        if c == ' ' && path.ends_with('\\') {
            path.pop();
        } else if c.is_whitespace() || c == '`' || WIDE_PUNCTUATION.contains(c) || path.len() > MAX_PATH_BYTES
        {
            break;
        }
        path.push(c);
    }
    // In `[@path](path)`, the path ends with the link's text.
    path.split("](").next().unwrap_or_default().trim_end_matches(|c| CLOSERS.contains(c)).into()
}
