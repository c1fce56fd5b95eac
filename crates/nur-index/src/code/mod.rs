//! Search over a source tree.

mod scan;
mod segment;
mod tree;

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde::Serialize;

use self::{segment::Chunk, tree::Tree};
use crate::{
    Model, Progress, Result, at, fingerprint,
    meaning::Meaning,
    ranking, store,
    words::{self, Term},
};

#[derive(Clone)]
pub struct CodeOptions {
    pub root: PathBuf,
    /// A folder for this tree's index alone.
    pub store: PathBuf,
    /// Whether a file that is not ignored may be read. It is given the root joined with the path.
    pub allows: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    /// Adds search by meaning.
    pub model: Option<Model>,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    /// A folder or file, from the root. Empty for the whole tree.
    pub under: PathBuf,
    pub limit: usize,
    /// How long to wait for the model and the vectors, if this search is what starts them.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// From the root.
    pub path: String,
    /// Counted from 1.
    pub first_line: usize,
    pub last_line: usize,
    pub text: String,
    /// The lines that have a word of the query.
    pub matching_lines: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Why the ranking is by keyword alone, although there is a model.
    pub without_meaning: Option<Progress>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    pub files: usize,
    /// Files that are new or changed, which the next search reads.
    pub pending_files: usize,
    pub chunks: usize,
    pub embedded_chunks: usize,
    pub stored_bytes: u64,
}

/// An index that is built on first use and brought up to date by every search.
///
/// Dropping it stops its work in the background.
pub struct CodeIndex {
    options: CodeOptions,
    tree: Mutex<Tree>,
    meaning: Option<Meaning>,
}

impl CodeIndex {
    /// Touches no file yet.
    pub fn new(options: CodeOptions) -> Self {
        let meaning = options.model.clone().map(|model| Meaning::new(model, &options.store));
        Self { options, tree: Mutex::default(), meaning }
    }

    pub fn search(&self, query: &Query) -> Result<Found> {
        self.update(query.timeout)?;
        let target = self.meaning.as_ref().map(|meaning| Ok((meaning, meaning.embed_query(&query.text)?)));
        let (target, without_meaning) =
            target.transpose().map_or_else(|why| (None, Some(why)), |ready| (ready, None));

        let tree = self.tree.lock();
        let everywhere = query.under.as_os_str().is_empty();
        let is_wanted = |(path, _): (&str, Chunk)| everywhere || Path::new(path).starts_with(&query.under);
        let eligible: Vec<_> = tree.chunks().map(|chunk| chunk.is_some_and(is_wanted)).collect();
        let mut scores = tree.scores(&eligible, &query.text);
        if let Some((meaning, target)) = target {
            let keys = tree
                .chunks()
                .map(|chunk| chunk.filter(|&chunk| is_wanted(chunk)).map(|(_, chunk)| chunk.key));
            ranking::fuse(&mut scores, &meaning.similarities(&target, keys));
        }
        let terms = words::query_terms(&query.text);
        let best = ranking::best(&scores, query.limit).into_iter().filter_map(|place| tree.chunk(place));
        Ok(Found {
            hits: best.filter_map(|(path, chunk)| self.hit(path, chunk, &terms)).collect(),
            without_meaning,
        })
    }

    /// Brings the keywords up to date, and starts on the vectors that are missing. It waits for
    /// those no longer than `timeout`, and only if it started them.
    pub fn update(&self, timeout: Duration) -> Result<()> {
        let mut tree = self.tree.lock();
        tree.refresh(&self.options)?;
        let Some(meaning) = &self.meaning else { return Ok(()) };
        let wanted = tree.chunks().flatten().map(|(path, chunk)| (chunk.key, (path, chunk)));
        let started = meaning.fill(wanted, |(path, chunk)| {
            let options = self.options.clone();
            let path = path.to_owned();
            Box::new(move || Some(segment::passage(&path, &[&lines(&options, &path, chunk)?])))
        });
        drop(tree);
        if started {
            meaning.wait(timeout);
        }
        Ok(())
    }

    /// Waits up to `timeout` for the work in the background. `None` means that there is none left.
    pub fn progress(&self, timeout: Duration) -> Option<Progress> {
        self.meaning.as_ref()?.wait(timeout)
    }

    /// How the store compares with the files. It builds nothing.
    pub fn status(&self) -> Result<Status> {
        let mut tree = Tree::stored(&self.options)?;
        let (pending, _) = tree.compare(&self.options);
        let keys: Vec<_> = tree.chunks().flatten().map(|(_, chunk)| chunk.key).collect();
        let parts = store::files(&self.options.store)?;
        Ok(Status {
            files: tree.file_count(),
            pending_files: pending.len(),
            chunks: keys.len(),
            embedded_chunks: self.meaning.as_ref().map_or(Ok(0), |meaning| meaning.count_stored(&keys))?,
            stored_bytes: parts.iter().flat_map(fs::metadata).map(|part| part.len()).sum(),
        })
    }

    /// Stops the work in the background and deletes the store. Returns whether there was one.
    pub fn clear(&self) -> Result<bool> {
        let mut tree = self.tree.lock();
        *tree = Tree::default();
        if let Some(meaning) = &self.meaning {
            meaning.reset();
        }
        match fs::remove_dir_all(&self.options.store) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(at(&self.options.store)),
        }
    }

    fn hit(&self, path: &str, chunk: Chunk, terms: &[Term]) -> Option<Hit> {
        let text = lines(&self.options, path, chunk)?.trim_end().to_owned();
        let first_line = chunk.lines().start + 1;
        let matching = (first_line..).zip(text.lines()).filter(|(_, line)| words::has_any(line, terms));
        let matching_lines = matching.map(|(number, _)| number).collect();
        Some(Hit {
            path: path.into(),
            first_line,
            last_line: first_line + text.matches('\n').count(),
            text,
            matching_lines,
        })
    }
}

/// The text of a chunk, unless its file has changed or been forbidden since it was indexed.
fn lines(options: &CodeOptions, path: &str, chunk: Chunk) -> Option<String> {
    let text = (options.allows)(&options.root.join(path)).then(|| segment::read(&options.root, path))?;
    let lines: Vec<_> = text.lines().skip(chunk.lines().start).take(chunk.lines().len()).collect();
    (fingerprint(segment::passage(path, &lines)) == chunk.key).then(|| lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_written_an_instant_ago_is_indexed_as_it_is() {
        let [root, store] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let index = CodeIndex::new(CodeOptions {
            root: root.path().into(),
            store: store.path().into(),
            allows: Arc::new(|_| true),
            model: None,
        });
        for word in ["zebra", "koala", "otter"] {
            fs::write(root.path().join("a.txt"), word).unwrap();
            let query = Query { text: word.into(), under: PathBuf::new(), limit: 5, timeout: Duration::ZERO };
            assert_eq!(index.search(&query).unwrap().hits[0].text, word);
            let status = index.status().unwrap();
            assert_eq!(status.files + status.pending_files, 1);
        }
    }

    #[test]
    fn every_kind_of_change_shows_in_the_next_search() {
        let [root, store] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let options = CodeOptions {
            root: root.path().into(),
            store: store.path().into(),
            allows: Arc::new(|_| true),
            model: None,
        };
        let index = CodeIndex::new(options);
        for (script, expected) in [
            ("mkdir src; echo zebra > src/a; echo '*.log' > .gitignore", "src/a"),
            ("echo zebra > src/b; echo zebra > src/c.log", "src/a src/b"),
            ("echo koala > src/new; mv src/new src/a", "src/b"),
            ("mkdir -p src/deep/er; echo zebra > src/deep/er/d", "src/b src/deep/er/d"),
            ("mv src/deep lib; rm src/b", "lib/er/d"),
            ("echo zebra > lib/er/e", "lib/er/d lib/er/e"),
            ("echo lib > .gitignore", "src/c.log"),
            ("echo zebra > lib/er/f; ln -s ../lib/er/f src/link", "src/c.log"),
        ] {
            assert!(
                std::process::Command::new("sh")
                    .args(["-ec", script])
                    .current_dir(&root)
                    .status()
                    .unwrap()
                    .success()
            );
            let query =
                Query { text: "zebra".into(), under: PathBuf::new(), limit: 9, timeout: Duration::ZERO };
            let mut paths: Vec<_> =
                index.search(&query).unwrap().hits.into_iter().map(|hit| hit.path).collect();
            paths.sort();
            assert_eq!(paths.join(" "), expected, "after {script}");
        }
    }
}
