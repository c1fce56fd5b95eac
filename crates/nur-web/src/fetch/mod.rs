//! `web_fetch`.

mod download;
mod page;

use std::{sync::Arc, time::Duration};

use nur_model::{
    Arguments, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use self::{download::download, page::Page};
use crate::{
    Network, Result, Source,
    network::{contact, is_http, parse_url},
    unless_cancelled,
};

const DEFAULT_TIME: Duration = Duration::from_secs(30);
const MAX_TIME: Duration = Duration::from_secs(300);

/// Reads a URL: HTML as Markdown, other text as it is, and images.
pub struct WebFetch {
    network: Source<Network>,
    /// The page that was last left unfinished, so that its parts fit together.
    unfinished: Mutex<Option<(Url, Arc<Page>)>>,
}

struct Request {
    url: String,
    offset: Option<usize>,
    timeout_ms: Option<u64>,
}

impl Request {
    fn parse(arguments: Arguments<'_>) -> Result<Self> {
        Ok(Self {
            url: arguments.required(&["url"])?.into(),
            offset: arguments.number(&["offset"])?,
            timeout_ms: arguments.positive(&["timeout_ms"])?.map(|time| time as u64),
        })
    }

    fn url(&self) -> Result<Url> {
        let url = parse_url(&self.url)?;
        let refusal = || {
            ToolError::Invalid("Only http and https URLs can be fetched. For a file, use read_file.".into())
        };
        is_http(&url).then_some(url).ok_or_else(refusal)
    }
}

impl WebFetch {
    pub fn new(network: impl Fn() -> Result<Network> + Send + Sync + 'static) -> Self {
        Self { network: Box::new(network), unfinished: Mutex::default() }
    }

    async fn fetch(&self, arguments: Request, context: &ToolContext) -> Result<ToolOutput> {
        let url = arguments.url()?;
        let offset = arguments.offset.unwrap_or(0);
        let kept = self.unfinished.lock().clone().filter(|(from, _)| offset > 0 && *from == url);
        let page = match kept {
            Some((_, page)) => page,
            None => {
                let time =
                    arguments.timeout_ms.filter(|ms| *ms > 0).map_or(DEFAULT_TIME, Duration::from_millis);
                let download =
                    download(&(self.network)()?, url.clone(), time.min(MAX_TIME), &*context.host).await?;
                Arc::new(Page::new(download).await?)
            }
        };
        let (output, has_more) = page.part(offset, context.max_chars)?;
        if has_more {
            *self.unfinished.lock() = Some((url, page));
        }
        Ok(output)
    }
}

#[async_trait]
impl Tool for WebFetch {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({
            "type": "object",
            "properties": {
                "url": { "type": "string" },
                "offset": { "type": "integer", "description": "Characters to skip, to go on in a long page" },
                "timeout_ms": { "type": "integer" },
            },
            "required": ["url"],
        });
        let description =
            "Fetch a URL: a web page as Markdown, other text as it is, or an image. It runs no scripts.";
        ToolSpec::new("web_fetch", description, parameters)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent> {
        let url = Request::parse(Arguments(arguments))?.url()?;
        Ok(Intent {
            effects: vec![contact(&url)],
            subject: url.into(),
            class: OutputClass::Web,
            parallel: true,
        })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput> {
        unless_cancelled(&context, self.fetch(Request::parse(Arguments(&arguments))?, &context)).await
    }
}
