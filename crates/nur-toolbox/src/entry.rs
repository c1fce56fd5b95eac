use std::sync::Arc;

use nur_model::Tool;

/// A tool under its name, which is kept here since a spec can be slow to make.
#[derive(Clone)]
pub struct Entry {
    pub(crate) name: String,
    pub(crate) tool: Arc<dyn Tool>,
}

impl Entry {
    pub fn new(name: impl Into<String>, tool: impl Tool + 'static) -> Self {
        Self { name: name.into(), tool: Arc::new(tool) }
    }
}
