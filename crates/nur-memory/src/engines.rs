//! The index and the notes of one reading of the settings. Dropping them stops their background work.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use nur_agent::Halt;
use nur_config::Config;
use nur_index::{CodeIndex, CodeOptions, Endpoint, Hub, Model, Notes, NotesOptions};
use nur_settings::{Resolved, RufloPaths};

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

pub(crate) struct Engines {
    pub code: Option<Arc<CodeIndex>>,
    pub notes: Arc<Notes>,
}

impl Engines {
    pub(crate) fn of(resolved: &Resolved) -> Arc<Self> {
        resolved.derived(|Resolved { config, .. }| {
            let model = model(config);
            Self {
                code: index_with(config, model.clone()).map(Arc::new),
                notes: Arc::new(notes_with(config, model)),
            }
        })
    }
}

pub(crate) fn notes_file(config: &Config) -> PathBuf {
    config.data_home.join("memory.md")
}

fn notes_with(config: &Config, model: Option<Model>) -> Notes {
    let store = RufloPaths::of(config).folder.join("nur-notes");
    Notes::new(NotesOptions { file: notes_file(config), store, project: config.project().into(), model })
}

pub(crate) fn index_with(config: &Config, model: Option<Model>) -> Option<CodeIndex> {
    let root = config.root.clone()?;
    let name = blake3::hash(config.project().as_os_str().as_encoded_bytes()).to_hex();
    let policy = nur_settings::policy(config);
    let data_home = Some(config.data_home.clone()).filter(|home| home.starts_with(&root));
    let allows = move |path: &Path| {
        policy.may_search(path) && !data_home.as_ref().is_some_and(|home| path.starts_with(home))
    };
    let store = config.data_home.join("index").join(&name[..16]);
    Some(CodeIndex::new(CodeOptions { root, store, allows: Arc::new(allows), model }))
}

pub(crate) fn model(config: &Config) -> Option<Model> {
    config.settings.indexing.filter(|&on| on)?;
    let wanted = &config.settings.embeddings;
    if let Some(base_url) = wanted.base_url.clone() {
        let key = wanted.api_key.as_ref().map(|key| key.expose().into());
        return Some(Model::at_endpoint(Endpoint { base_url, model: wanted.model.clone(), key }));
    }
    let name = wanted.model.as_deref().unwrap_or(DEFAULT_MODEL);
    let home = config.env.home().unwrap_or(&config.data_home);
    Some(if name.starts_with(['/', '.', '~']) {
        Model::in_folder(nur_fs::absolute(name, config.workspace(), Some(home)))
    } else {
        Model::from_hub(name, Hub::from_variables(|name| config.env.get(name), home))
    })
}

/// Runs index work on a thread that neither an interrupt nor the exit waits for.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> nur_index::Result<T> + Send + 'static,
) -> Result<T, Halt> {
    let (sender, result) = tokio::sync::oneshot::channel();
    thread::spawn(move || sender.send(work()));
    result.await.map_err(|_| Halt::error("The index hit an internal error."))?.map_err(Halt::error)
}
