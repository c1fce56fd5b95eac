//! How large a model's window is, and how much of it the main conversation fills.

use std::{collections::HashMap, sync::Arc};

use nur_compaction::{Gauge, Reading};
use nur_session::{Mark, Setup};
use parking_lot::Mutex;

use crate::{endpoint::ChosenModel, session::Session};

#[derive(Default)]
pub(crate) struct Windows {
    /// With the setup and the context that it follows.
    gauge: Mutex<Option<(Arc<Setup>, Mark, Gauge)>>,
    /// What servers have said, by URL and model.
    learned: Mutex<HashMap<[String; 2], u64>>,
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
        self.windows
            .learned
            .lock()
            .get(&key(model))
            .map_or(model.window(), |learned| model.window().min(*learned))
    }

    pub(crate) fn learn_window(&self, model: &ChosenModel, window: u64) {
        self.windows.learned.lock().insert(key(model), window);
    }
}

fn key(model: &ChosenModel) -> [String; 2] {
    let options = model.client.options();
    [options.base_url.clone(), options.model.clone()]
}
