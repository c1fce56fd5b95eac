//! A process's clients, and what their servers have said of their windows.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use nur_config::{Config, Settings};
use nur_providers::Provider;
use parking_lot::Mutex;

use crate::{
    chosen::{ChosenModel, ClientSpec},
    destination::Destination,
    error::Error,
};

/// The work waits this long for a server to tell its window. A later answer still counts.
const WINDOW_TIMEOUT: Duration = Duration::from_millis(500);

/// When a server is asked for its window. Ollama can tell only once it has loaded the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    BeforePrompt,
    AfterReply,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ServedModel {
    base_url: String,
    model: String,
}

impl From<&ChosenModel> for ServedModel {
    fn from(model: &ChosenModel) -> Self {
        Self { base_url: model.destination().base_url.clone(), model: model.name().into() }
    }
}

/// Clients last across prompts, since each remembers what it has encoded and learned. Cheap to clone.
#[derive(Clone, Default)]
pub struct Models(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By the name that was asked for. `None` is the main model.
    clients: HashMap<Option<String>, Arc<ChosenModel>>,
    windows: HashMap<ServedModel, u64>,
    asked: HashSet<(ServedModel, Moment)>,
}

impl Models {
    /// The main model, or with `name` another model or alias at the same endpoint. The client is made
    /// again only if something that it is made from has changed.
    pub fn get(
        &self,
        config: &Config,
        destination: &Destination,
        name: Option<&str>,
        session_id: &str,
    ) -> Result<Arc<ChosenModel>, Error> {
        let spec = ClientSpec::from_settings(config, destination, name, session_id)?;
        let name = name.map(String::from);
        let clients = &mut self.0.lock().clients;
        if let Some(same) = clients.get(&name).filter(|known| known.spec == spec) {
            return Ok(same.clone());
        }
        let chosen = Arc::new(spec.connect()?);
        clients.insert(name, chosen.clone());
        Ok(chosen)
    }

    pub fn window_of(&self, settings: &Settings, model: &ChosenModel) -> u64 {
        model.window(settings, self.0.lock().windows.get(&model.into()).copied())
    }

    pub fn learn_window(&self, model: &ChosenModel, window: u64) {
        self.0.lock().windows.insert(model.into(), window);
    }

    /// Asks once at each moment, unless the table is to be trusted or the server has already told.
    pub async fn ask_for_window(&self, model: &Arc<ChosenModel>, moment: Moment) {
        let provider = model.client.options().provider;
        let in_doubt = provider == Provider::CUSTOM || model.client.facts().window.is_none();
        // Only a local server is near enough to be worth holding up the first request.
        let is_worth_it = provider.local || (in_doubt && moment == Moment::AfterReply);
        if !is_worth_it || !self.mark_asked(model, moment) {
            return;
        }
        let models = self.clone();
        let model = model.clone();
        let asking = tokio::spawn(async move {
            if let Some(window) = model.client.served_window().await {
                models.learn_window(&model, window);
            }
        });
        let _ = tokio::time::timeout(WINDOW_TIMEOUT, asking).await;
    }

    /// Returns whether the window is unknown, and has not been asked for at this moment before.
    fn mark_asked(&self, model: &ChosenModel, moment: Moment) -> bool {
        let mut state = self.0.lock();
        !state.windows.contains_key(&model.into()) && state.asked.insert((model.into(), moment))
    }
}
