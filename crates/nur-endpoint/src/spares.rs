//! The `[[fallback]]` models, and which of them has taken over.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use crate::{chosen::ChosenModel, models::ServedModel};

/// Lasts for one prompt, so that the next goes back to the first model.
#[derive(Default)]
pub struct Spares {
    models: OnceLock<Vec<Arc<ChosenModel>>>,
    /// By the model that failed.
    stand_ins: Mutex<HashMap<ServedModel, Arc<ChosenModel>>>,
}

impl Spares {
    /// The models that may take over from `first`, in order. `find` is called once.
    pub fn behind(
        &self,
        first: &ChosenModel,
        find: impl FnOnce() -> Vec<Arc<ChosenModel>>,
    ) -> Vec<Arc<ChosenModel>> {
        self.models.get_or_init(find).iter().filter(|spare| spare.spec != first.spec).cloned().collect()
    }

    /// `first`, or the model that has taken over from it.
    pub fn in_use(&self, first: &Arc<ChosenModel>) -> Arc<ChosenModel> {
        self.stand_ins.lock().get(&first.as_ref().into()).unwrap_or(first).clone()
    }

    pub fn set_in_use(&self, first: &ChosenModel, model: Arc<ChosenModel>) {
        self.stand_ins.lock().insert(first.into(), model);
    }
}
