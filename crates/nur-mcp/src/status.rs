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
    /// With `{name}` in it for a template.
    pub uri: String,
    pub is_template: bool,
    /// Its name, and its description if it has one.
    pub summary: String,
}

impl From<rmcp::model::Resource> for Resource {
    fn from(resource: rmcp::model::Resource) -> Self {
        let summary = summary(resource.title.unwrap_or(resource.name), resource.description);
        Self { uri: resource.uri, is_template: false, summary }
    }
}

impl From<rmcp::model::ResourceTemplate> for Resource {
    fn from(template: rmcp::model::ResourceTemplate) -> Self {
        let summary = summary(template.title.unwrap_or(template.name), template.description);
        Self { uri: template.uri_template, is_template: true, summary }
    }
}

fn summary(name: String, description: Option<String>) -> String {
    description.map(|about| format!("{name}: {about}")).unwrap_or(name)
}
