//! The project's code index and its notes, made from the settings when first needed.

pub(crate) mod command;
mod tool;

use std::{path::Path, sync::Arc, thread, time::Duration};

use nur_agent::Halt;
use nur_config::Config;
use nur_index::{CodeIndex, CodeOptions, Endpoint, Found, Hit, Hub, Model, Notes, Status};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

pub(crate) use self::tool::CodeSearch;
use crate::{commands::invalid, gate, memory, session::Session, view::thousands};

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// Enough of a hit to judge it by.
const HEAD_LINES: usize = 12;
const SHOWN_LINES: usize = 24;
const SHOWN_LINE_CHARS: usize = 200;

#[derive(Default)]
pub(crate) struct Search(Mutex<Option<Engines>>);

struct Engines {
    /// The settings that the rest was made from.
    config: Arc<Config>,
    code: Option<Arc<CodeIndex>>,
    notes: Arc<Notes>,
}

impl Search {
    /// Stops any work in the background.
    pub(crate) fn release(&self) {
        self.0.lock().take();
    }
}

impl Session {
    fn engines(&self) -> MappedMutexGuard<'_, Engines> {
        let (config, mut engines) = (self.config(), self.search.0.lock());
        engines.take_if(|engines| !Arc::ptr_eq(&engines.config, &config));
        let make = || {
            let model = model(&config);
            let notes = Arc::new(memory::notes(&config, model.clone()));
            Engines { code: index_with(&config, model).map(Arc::new), notes, config }
        };
        MutexGuard::map(engines, |engines| engines.get_or_insert_with(make))
    }

    fn code_index(&self) -> Result<Arc<CodeIndex>, Halt> {
        self.engines().code.clone().ok_or_else(no_project)
    }

    pub(crate) fn notes(&self) -> Arc<Notes> {
        self.engines().notes.clone()
    }

    /// Fills in the embeddings while the person works, or stops if the settings have turned them off.
    pub(crate) fn tend_index(&self) {
        let config = self.config();
        self.search.0.lock().take_if(|engines| !Arc::ptr_eq(&engines.config, &config));
        if self.attended
            && config.settings.indexing == Some(true)
            && let Ok(index) = self.code_index()
        {
            // A search reports whatever goes wrong here.
            thread::spawn(move || index.update(Duration::ZERO));
        }
    }
}

/// The project's index. Making it builds nothing; [`check_indexing`] says whether it may be built.
pub fn code_index(config: &Config) -> Result<CodeIndex, Halt> {
    index_with(config, model(config)).ok_or_else(no_project)
}

pub fn check_indexing(config: &Config) -> Result<(), Halt> {
    match config.settings.indexing {
        Some(false) => {
            Err(invalid(format!("Indexing is off: indexing = false, from {}.", config.origin("indexing"))))
        }
        _ => Ok(()),
    }
}

fn no_project() -> Halt {
    invalid("Nothing is indexed in the home directory or above it. Start nur in a project.")
}

fn index_with(config: &Config, model: Option<Model>) -> Option<CodeIndex> {
    let root = config.root.clone()?;
    let name = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
    let (policy, data_home) =
        (gate::policy(config), Some(config.data_home.clone()).filter(|home| home.starts_with(&root)));
    let allows = move |path: &Path| {
        policy.may_search(path) && !data_home.as_ref().is_some_and(|home| path.starts_with(home))
    };
    let store = config.data_home.join("index").join(&name[..16]);
    Some(CodeIndex::new(CodeOptions { root, store, allows: Arc::new(allows), model }))
}

fn model(config: &Config) -> Option<Model> {
    config.settings.indexing.filter(|&on| on)?;
    let (wanted, home) = (&config.settings.embeddings, config.env.home().unwrap_or(&config.data_home));
    if let Some(base_url) = wanted.base_url.clone() {
        let key = wanted.api_key.as_ref().map(|key| key.expose().into());
        return Some(Model::at_endpoint(Endpoint { base_url, model: wanted.model.clone(), key }));
    }
    let name = wanted.model.as_deref().unwrap_or(DEFAULT_MODEL);
    Some(match name.strip_prefix("~/") {
        Some(folder) => Model::in_folder(home.join(folder)),
        None if name.starts_with(['/', '.']) => {
            Model::in_folder(config.root.as_ref().unwrap_or(&config.cwd).join(name))
        }
        None => Model::from_hub(name, Hub::from_variables(|name| config.env.get(name), home)),
    })
}

/// Runs index work on a thread that neither an interrupt nor the exit waits for.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> nur_index::Result<T> + Send + 'static,
) -> Result<T, Halt> {
    let (sender, result) = tokio::sync::oneshot::channel();
    thread::spawn(move || sender.send(work()));
    result.await.map_err(|_| Halt::error("The index hit an internal error."))?.map_err(Halt::error)
}

/// Each hit's place, first lines and matching lines. A path is one that works from the working directory.
pub fn describe_hits(config: &Config, found: &Found) -> String {
    let describe = |Hit { path, first_line, last_line, text, matching_lines }: &Hit| {
        let path = config.root.as_ref().unwrap_or(&config.cwd).join(path);
        let path = path.strip_prefix(&config.cwd).unwrap_or(&path).display();
        let is_shown =
            |(number, _): &(usize, &str)| number - first_line < HEAD_LINES || matching_lines.contains(number);
        let lines = (*first_line..).zip(text.lines()).filter(is_shown).take(SHOWN_LINES);
        let lines: String =
            lines.map(|(number, line)| format!("{number:>6}\t{line:.SHOWN_LINE_CHARS$}\n")).collect();
        format!("{path}:{first_line}-{last_line}\n{lines}")
    };
    match found.hits.as_slice() {
        [] => "Nothing matches. Try other words.".into(),
        hits => hits.iter().map(describe).collect::<Vec<_>>().join("\n"),
    }
}

pub fn describe_index(config: &Config, status: Status) -> String {
    let count = |number: usize| thousands(number as u64);
    let setting = match config.settings.indexing {
        Some(false) => "Indexing is off.",
        Some(true) => "Search is by keyword and meaning.",
        None => "Search is by keyword; indexing = true adds meaning.",
    };
    if status.stored_bytes == 0 {
        return format!("{setting} No index is built.");
    }
    let (files, chunks, size) =
        (count(status.files), count(status.chunks), thousands(status.stored_bytes.div_ceil(1000)));
    let mut text = format!("{setting} The index has {files} files in {chunks} chunks ({size} kB).");
    if config.settings.indexing == Some(true) {
        text += &format!(" {} chunks are embedded.", count(status.embedded_chunks));
    }
    if status.pending_files > 0 {
        text += &format!(" Files changed since: {}.", count(status.pending_files));
    }
    text
}

pub fn describe_clearing(was_there: bool) -> &'static str {
    if was_there { "Deleted the index of this project." } else { "This project has no index." }
}
