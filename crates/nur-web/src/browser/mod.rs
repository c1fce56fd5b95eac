//! `browser`: one tab of Chromium, driven over the DevTools protocol.

mod action;
mod cdp;
mod events;
mod input;
mod launch;
mod relay;
mod snapshot;
mod tab;
mod traffic;
mod transport;

use std::{path::PathBuf, sync::Arc};

use nur_model::{Intent, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait};
use nur_process::{Environment, Supervisor};
use serde_json::Value;
use tokio::sync::Mutex;

pub use self::launch::{HOW_TO_INSTALL, find_browser};
use self::{action::Action, tab::Tab};
use crate::{Result, Source, unless_cancelled};

/// Starts at the first `open`. Clones share the tab.
#[derive(Clone)]
pub struct Browser(Arc<Shared>);

struct Shared {
    options: Source<BrowserOptions>,
    tab: Mutex<Option<Tab>>,
}

pub struct BrowserOptions {
    /// The debugging address of a running browser. With one, none is started.
    pub attach: Option<String>,
    /// See [`find_browser`].
    pub executable: Option<PathBuf>,
    pub headless: bool,
    pub supervisor: Supervisor,
    pub environment: Environment,
}

impl Browser {
    pub fn new(options: impl Fn() -> Result<BrowserOptions> + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { options: Box::new(options), tab: Mutex::default() }))
    }

    /// Ends a browser that was started, and removes its profile. An attached one only loses the tab.
    pub async fn close(&self) {
        if let Some(tab) = self.0.tab.lock().await.take() {
            tab.close().await;
        }
    }

    async fn act(&self, action: Action, context: &ToolContext) -> Result<ToolOutput> {
        let Action::Page(step) = action else {
            self.close().await;
            return Ok(ToolOutput::text("The browser is closed."));
        };
        let mut slot = self.0.tab.lock().await;
        if let Some(lost) = slot.take_if(|tab| tab.is_lost()) {
            lost.close().await;
        }
        let tab = match &mut *slot {
            Some(tab) => tab,
            None if step.opens() => slot.insert(Tab::start((self.0.options)()?).await?),
            None => return Err(ToolError::Failed("No page is open. Start with the action open.".into())),
        };
        tab.perform(step, context.host.clone()).await
    }
}

#[async_trait]
impl Tool for Browser {
    fn spec(&self) -> ToolSpec {
        action::spec()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent> {
        Action::parse(arguments)?.intent()
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput> {
        unless_cancelled(&context, self.act(Action::parse(&arguments)?, &context)).await
    }
}
