//! How a server stands, and what it offers.

use std::sync::Arc;

use crate::{Error, Prompt};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Starting,
    Ready,
    /// It failed or died, and starts again when it is next used.
    Down,
}

/// The lists are those that the server last gave, even while it is down.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub state: State,
    /// Stays after the server has come back.
    pub last_error: Option<Error>,
    pub prompts: Arc<[Prompt]>,
    /// `None` if the server does not deal in resources. They are listed after it is ready.
    pub resources: Option<Arc<[Resource]>>,
    pub(crate) tools: Arc<[rmcp::model::Tool]>,
}

impl Status {
    pub fn tool_count(&self) -> usize {
        self.tools.len()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub uri: String,
    /// Its name, and its description if it has one.
    pub summary: String,
}

impl From<rmcp::model::Resource> for Resource {
    fn from(resource: rmcp::model::Resource) -> Self {
        let name = resource.title.unwrap_or(resource.name);
        let summary = resource.description.map(|about| format!("{name}: {about}")).unwrap_or(name);
        Self { uri: resource.uri, summary }
    }
}
