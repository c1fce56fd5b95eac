//! How large a model's window is, and how much of it the main conversation fills.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use nur_compaction::{Gauge, Reading};
use nur_config::{DEFAULT_WINDOW, Settings};
use nur_providers::Provider;
use nur_session::{Mark, Setup};
use parking_lot::Mutex;

use crate::{endpoint::ChosenModel, session::Session};

/// The work waits this long for a server to tell its window. A later answer still counts.
const WAIT_FOR_ANSWER: Duration = Duration::from_millis(500);

/// When a server is asked for its window. Ollama can tell only once it has loaded the model.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Moment {
    BeforePrompt,
    AfterReply,
}

#[derive(Default)]
pub(crate) struct Windows {
    /// With the setup and the context that it follows.
    gauge: Mutex<Option<(Arc<Setup>, Mark, Gauge)>>,
    /// What servers have said, by URL and model.
    learned: Mutex<HashMap<[String; 2], u64>>,
    asked: Mutex<HashSet<([String; 2], Moment)>>,
}

impl Session {
    /// `None` before the first prompt.
    pub(crate) fn reading(&self) -> Option<Reading> {
        let (journal, mut held) = (self.journal.lock(), self.windows.gauge.lock());
        let (setup, start) = (journal.setup()?, journal.context_start());
        held.take_if(|(its_setup, its_start, _)| !Arc::ptr_eq(its_setup, setup) || *its_start != start);
        let new = || (setup.clone(), start, Gauge::new(&setup.system, &setup.tools, journal.carried_over()));
        Some(held.get_or_insert_with(new).2.read(journal.messages()))
    }

    pub(crate) fn context_tokens(&self) -> u64 {
        self.reading().map_or(0, |reading| reading.tokens)
    }

    pub(crate) fn window_of(&self, model: &ChosenModel) -> u64 {
        let served = self.windows.learned.lock().get(&key(model)).copied();
        least(&self.settings(), model, served)
    }

    /// Asks once at each moment, unless the table is to be trusted or the server has already told.
    pub(crate) async fn ask_for_window(&self, model: &Arc<ChosenModel>, moment: Moment) {
        let provider = model.client.options().provider;
        let in_doubt = provider == Provider::CUSTOM || model.client.facts().window.is_none();
        // Only a local server is near enough to be worth holding up the first request.
        let worth_it = provider.local || (in_doubt && moment == Moment::AfterReply);
        if !worth_it
            || self.windows.learned.lock().contains_key(&key(model))
            || !self.windows.asked.lock().insert((key(model), moment))
        {
            return;
        }
        let (session, model) = (self.shared(), model.clone());
        let asking = tokio::spawn(async move {
            if let Some(window) = model.client.served_window().await {
                session.learn_window(&model, window);
                session.announce_status();
            }
        });
        let _ = tokio::time::timeout(WAIT_FOR_ANSWER, asking).await;
    }

    pub(crate) fn learn_window(&self, model: &ChosenModel, window: u64) {
        self.windows.learned.lock().insert(key(model), window);
    }
}

/// The least of the setting, the table's window and the server's.
pub(crate) fn least(settings: &Settings, model: &ChosenModel, served: Option<u64>) -> u64 {
    let known = [settings.context_window, model.client.facts().window, served];
    known.into_iter().flatten().min().unwrap_or(DEFAULT_WINDOW)
}

fn key(model: &ChosenModel) -> [String; 2] {
    let options = model.client.options();
    [options.base_url.clone(), options.model.clone()]
}
