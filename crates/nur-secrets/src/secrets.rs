use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::{
    diff::DiffReader,
    files::{self, Files},
    guess::could_be_secret,
    masker::{Labels, Masker},
    parse::{self, Source},
    patterns, shown,
};

/// Far above what a project has. Past it, files add no more.
const MAX_VALUES: usize = 100_000;
/// Output gets a small share, so that a flood of it leaves room for the files.
const MAX_SHOWN_VALUES: usize = 10_000;
/// Past it, a variable's value is still masked on the line that sets it.
const MAX_SHOWN_VARIABLES: usize = 1_000;
/// Of a longer value only the start is kept.
const MAX_VALUE_BYTES: usize = 16 << 10;

/// The secrets that are known so far. Clones share them.
///
/// Only [`refresh`](Self::refresh) reads files, and no other method waits for it.
#[derive(Clone, Default)]
pub struct Secrets {
    files: Arc<Mutex<Files>>,
    named: Arc<Mutex<Vec<Place>>>,
    values: Arc<Mutex<Values>>,
    labels: Labels,
}

/// Somewhere to look, from the next refresh on.
enum Place {
    Tree(PathBuf),
    File(PathBuf, Source),
}

#[derive(Default)]
struct Values {
    all: BTreeSet<String>,
    keys: BTreeSet<String>,
    /// How many came from lines of output that set a variable, and how many from other output.
    shown_variables: usize,
    shown: usize,
    masker: Option<Masker>,
    key_masker: Option<Masker>,
}

impl Secrets {
    /// One of the program's own keys. A stand-in such as `ollama` is left alone.
    pub fn add_key(&self, key: &str) {
        let key = key.trim();
        if could_be_secret(key) {
            self.learn_keys(vec![key.into()]);
        }
    }

    /// Any variable of the environment. It counts if its name says so, or for the credentials in it.
    pub fn add_variable(&self, name: &str, value: &str) {
        self.learn(parse::in_assignment(name, value, Source::Mixed));
    }

    /// A variable that the user keeps from commands. A random value counts under any name.
    pub fn add_withheld_variable(&self, name: &str, value: &str) {
        self.learn_keys(parse::in_assignment(name, value, Source::Secret));
    }

    /// A directory to search to any depth, but for dependencies and build caches.
    pub fn add_tree(&self, root: &Path) {
        self.named.lock().push(Place::Tree(root.into()));
    }

    /// A file of secrets, whatever its name. It need not exist yet.
    pub fn add_file(&self, path: &Path) {
        self.named.lock().push(Place::File(path.into(), Source::Secret));
    }

    /// A file of settings, in which only a name can say that a value is secret. It need not exist yet.
    pub fn add_settings_file(&self, path: &Path) {
        self.named.lock().push(Place::File(path.into(), Source::Deployment));
    }

    /// What a file held, or will hold. It counts if the file's name says so.
    pub fn add_content(&self, path: &Path, content: &[u8]) {
        if let Some(source) = path.file_name().and_then(files::source_of) {
            self.learn(parse::in_file(&String::from_utf8_lossy(content), source));
        }
    }

    /// Any text that is about to be shown. A private key in it counts, since a later text may show
    /// only a part of it. So do a line that sets a secret variable, and what its diffs show of secret
    /// files, which may well still be in use.
    pub fn add_output(&self, text: &str) {
        let text = nur_output::strip_escapes(text);
        self.learn_output(&text, DiffReader::default().secrets_in(&text));
    }

    /// Returns where the values of variables are, be there room to learn them or not.
    pub(crate) fn learn_output(&self, text: &str, in_diffs: Vec<String>) -> Vec<Range<usize>> {
        let spans: Vec<_> = shown::variables(text).collect();
        let variables = spans.iter().map(|span| text[span.clone()].into());
        self.learn_shown(variables, |values| &mut values.shown_variables, MAX_SHOWN_VARIABLES);
        let keys = patterns::in_private_keys(text).into_iter().map(String::from);
        self.learn_shown(keys.chain(in_diffs), |values| &mut values.shown, MAX_SHOWN_VALUES);
        spans
    }

    /// Reads the files that are new or have changed. The first call lists each tree. Later ones look
    /// at each directory, or in a large tree at those that the system reports.
    pub fn refresh(&self) {
        let mut files = self.files.lock();
        for place in std::mem::take(&mut *self.named.lock()) {
            match place {
                Place::Tree(root) => files.add_tree(&root),
                Place::File(path, source) => files.add_file(path, source),
            }
        }
        self.learn(files.new_values());
    }

    /// Masks every value that is known now, the credentials in URLs, well-known tokens, and the value on
    /// a line that sets a secret variable.
    pub fn masker(&self) -> Masker {
        let Values { all, masker, .. } = &mut *self.values.lock();
        let build = || Masker::with_patterns(all.iter().map(String::as_str), self.labels.clone());
        masker.get_or_insert_with(build).clone()
    }

    /// Masks only keys and withheld variables. It suits what a person typed, who may well mean to
    /// hand over any other value.
    pub fn key_masker(&self) -> Masker {
        let Values { keys, key_masker, .. } = &mut *self.values.lock();
        key_masker.get_or_insert_with(|| Masker::new(keys.iter().map(String::as_str))).clone()
    }

    pub(crate) fn knows(&self, value: &str) -> bool {
        self.values.lock().all.contains(value)
    }

    fn learn_keys(&self, found: Vec<String>) {
        let mut values = self.values.lock();
        values.keys.extend(found.iter().cloned());
        values.key_masker = None;
        drop(values);
        self.learn(found);
    }

    fn learn_shown(
        &self,
        found: impl Iterator<Item = String>,
        count: fn(&mut Values) -> &mut usize,
        limit: usize,
    ) {
        let mut values = self.values.lock();
        let room = limit.saturating_sub(*count(&mut values));
        let new: BTreeSet<_> = found.filter(|value| !values.all.contains(value)).take(room).collect();
        *count(&mut values) += new.len();
        drop(values);
        self.learn(Vec::from_iter(new));
    }

    fn learn(&self, found: Vec<String>) {
        let mut values = self.values.lock();
        for mut value in found.into_iter().take(MAX_VALUES.saturating_sub(values.all.len())) {
            value.truncate(value.floor_char_boundary(MAX_VALUE_BYTES));
            // As JSON and most logs spell it.
            let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
            if values.all.insert(escaped) | values.all.insert(value) {
                values.masker = None;
            }
        }
    }
}
