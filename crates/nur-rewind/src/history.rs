//! What has been recorded, and taking it back.

use nur_agent::Halt;
use nur_context::Places;
use nur_session::Mark;
use nur_undo::{Error, History, Options, Prompt};

use crate::wording;

/// A directory with no repository and more files than this is more likely a disk than a project.
const MAX_ENTRIES_WITHOUT_GIT: usize = 100_000;

pub(crate) fn options(places: &Places) -> Options {
    // A copy may be seen at its project's path, so its records are kept apart.
    let store = places.copy_state.as_ref().unwrap_or(&places.data_home).join("undo");
    let mut options = Options::new(places.project.as_ref().unwrap_or(&places.cwd), store);
    options.excluded.extend(places.copy_state.is_none().then(|| places.data_home.clone()));
    match &places.project {
        None => options.max_entries = 0,
        Some(project) if !project.join(".git").exists() => options.max_entries = MAX_ENTRIES_WITHOUT_GIT,
        Some(_) => {}
    }
    options
}

pub fn history(places: &Places) -> History {
    History::new(options(places))
}

/// What to tell the model if its files have been undone or redone, here or by `nur undo`.
pub fn note_for_model(places: &Places, session_id: &str) -> Option<String> {
    let reverted = history(places).take_reverted(session_id).unwrap_or_default();
    (!reverted.is_empty()).then(|| wording::note_for_model(&reverted, &places.cwd))
}

/// A record's label holds the moment of its prompt in the journal, as JSON.
pub(crate) fn key_of(mark: Mark) -> String {
    serde_json::json!(mark).to_string()
}

/// The moment in its session's journal just before a recorded prompt.
pub fn mark_of(prompt: &Prompt) -> Option<Mark> {
    serde_json::from_str(&prompt.label.key).ok()
}

/// Does some work on the records, off the executor's thread.
pub async fn with_history<T: Send + 'static>(
    places: &Places,
    work: impl FnOnce(History) -> Result<T, Error> + Send + 'static,
) -> Result<T, Halt> {
    let history = history(places);
    tokio::task::spawn_blocking(|| work(history)).await.map_err(Halt::error)?.map_err(Halt::error)
}
