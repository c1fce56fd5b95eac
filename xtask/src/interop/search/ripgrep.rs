//! The baseline. `rg` does not rank, so its matches are grouped in windows of lines, and those with
//! the most of the question's keywords come first.

use std::{cmp::Reverse, collections::BTreeMap, path::Path, process::Command};

use anyhow::{Context, Result, ensure};

use super::Place;
use crate::interop::install;

const WINDOW: usize = 30;
const FILLER: &[&str] = &[
    "and", "are", "does", "for", "from", "how", "into", "its", "that", "the", "this", "what", "when",
    "which", "with",
];

pub(super) fn search(project: &Path, question: &str, limit: usize) -> Result<Vec<Place>> {
    let program = install::ripgrep()?;
    let keywords = question
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2 && !FILLER.contains(word));
    // For each window, how many of the keywords it has, and how many lines match.
    let mut windows = BTreeMap::<(String, usize), (usize, usize)>::new();
    for keyword in keywords {
        let mut rg = Command::new(&program);
        let found = rg.args(["--no-config", "-in", keyword, "."]).current_dir(project).output()?;
        ensure!(matches!(found.status.code(), Some(0 | 1)), "{rg:?} failed");
        let mut last = None;
        for line in String::from_utf8(found.stdout)?.lines() {
            let (file, rest) = line.trim_start_matches("./").split_once(':').context("a file")?;
            let number: usize = rest.split_once(':').context("a line number")?.0.parse()?;
            let window = (file.to_owned(), (number - 1) / WINDOW);
            let (distinct, lines) = windows.entry(window.clone()).or_default();
            *distinct += usize::from(last.replace(window.clone()) != Some(window));
            *lines += 1;
        }
    }
    let mut ranked = Vec::from_iter(windows);
    ranked.sort_by_key(|(_, counts)| Reverse(*counts));
    Ok(ranked
        .into_iter()
        .take(limit)
        .map(|((file, window), _)| (file, window * WINDOW + 1..=(window + 1) * WINDOW))
        .collect())
}
