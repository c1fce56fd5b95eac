//! A process's clients, and what their servers have said of their windows.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use nur_config::{Config, Settings};
use nur_providers::{Credentials, LastReply, Provider};
use parking_lot::Mutex;

use crate::{
    chosen::{ChosenModel, ClientSpec},
    destination::Destination,
    error::Error,
    key_source::{KeySource, OnSecret},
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
pub(crate) struct ServedModel {
    provider: String,
    base_url: String,
    model: String,
}

impl From<&ClientSpec> for ServedModel {
    fn from(ClientSpec { destination, model, .. }: &ClientSpec) -> Self {
        Self {
            provider: destination.id().into(),
            base_url: destination.base_url.clone(),
            model: model.clone(),
        }
    }
}

impl From<&ChosenModel> for ServedModel {
    fn from(model: &ChosenModel) -> Self {
        Self::from(&model.spec)
    }
}

/// Clients last across prompts, since each remembers what it has encoded and learned. Cheap to clone.
#[derive(Clone)]
pub struct Models {
    state: Arc<Mutex<State>>,
    on_secret: OnSecret,
}

#[derive(Default)]
struct State {
    clients: HashMap<ServedModel, Arc<ChosenModel>>,
    /// Shared by the models of a provider, so that its command runs once.
    credentials: HashMap<KeySource, Arc<dyn Credentials>>,
    /// By base URL. A server that has answered one model is waited for by all.
    last_replies: HashMap<String, LastReply>,
    windows: HashMap<ServedModel, u64>,
    asked: HashSet<(ServedModel, Moment)>,
}

impl Models {
    pub fn new(on_secret: OnSecret) -> Self {
        Self { state: Arc::default(), on_secret }
    }

    /// The destination's own model, or with `name` another model or alias there. The client is made
    /// again only if something that it is made from has changed.
    pub fn get(
        &self,
        config: &Config,
        destination: &Destination,
        name: Option<&str>,
        session_id: &str,
    ) -> Result<Arc<ChosenModel>, Error> {
        let spec = ClientSpec::from_settings(config, destination, name, session_id)?;
        let served = ServedModel::from(&spec);
        let State { clients, credentials, last_replies, .. } = &mut *self.state.lock();
        if let Some(same) = clients.get(&served).filter(|known| known.spec == spec) {
            return Ok(same.clone());
        }
        let credentials = destination.key_source.as_ref().map(|source| {
            credentials
                .entry(source.clone())
                .or_insert_with(|| source.open(config, self.on_secret.clone()))
                .clone()
        });
        let last_reply = last_replies.entry(served.base_url.clone()).or_default().clone();
        let chosen = Arc::new(spec.connect_with(credentials, last_reply)?);
        clients.insert(served, chosen.clone());
        Ok(chosen)
    }

    pub fn window_of(&self, settings: &Settings, model: &ChosenModel) -> u64 {
        model.window(settings, self.state.lock().windows.get(&model.into()).copied())
    }

    pub fn learn_window(&self, model: &ChosenModel, window: u64) {
        self.state.lock().windows.insert(model.into(), window);
    }

    /// Asks once at each moment, unless the table is to be trusted or the server has already told.
    pub async fn ask_for_window(&self, model: &Arc<ChosenModel>, moment: Moment) {
        let provider = model.client.options().provider;
        let in_doubt = provider == Provider::CUSTOM || model.client.info().window.is_none();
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
        let mut state = self.state.lock();
        !state.windows.contains_key(&model.into()) && state.asked.insert((model.into(), moment))
    }
}
