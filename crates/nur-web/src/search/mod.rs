//! `web_search`.

mod duckduckgo;
mod service;

use std::time::Duration;

use nur_model::{
    Arguments, Effect, Intent, OutputClass, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

pub use self::service::Service;
use crate::{
    Network, Result, Source,
    body::Body,
    network::{Route, unreachable},
    one_line, unless_cancelled,
};

const MAX_HITS: usize = 10;
/// Brave's limit, which is the lowest.
const MAX_QUERY_CHARS: usize = 400;
const MAX_SNIPPET_CHARS: usize = 500;
const MAX_TIME: Duration = Duration::from_secs(30);

/// Searches the web with one [`Service`].
pub struct WebSearch(Source<SearchOptions>);

pub struct SearchOptions {
    pub service: Service,
    /// In place of the service's own address. SearXNG has none, and so needs it.
    pub url: Option<String>,
    /// For Brave and Tavily.
    pub key: Option<String>,
    pub network: Network,
}

impl SearchOptions {
    /// The option that the service needs and lacks, by its name in the settings.
    pub fn missing_setting(&self) -> Option<&'static str> {
        match self.service {
            Service::SearXNG if self.url.is_none() => Some("url"),
            Service::Brave | Service::Tavily if self.key.as_deref().is_none_or(str::is_empty) => {
                Some("api_key")
            }
            _ => None,
        }
    }
}

struct Hit {
    title: String,
    url: String,
    snippet: String,
}

impl WebSearch {
    pub fn new(options: impl Fn() -> Result<SearchOptions> + Send + Sync + 'static) -> Self {
        Self(Box::new(options))
    }

    async fn search(&self, query: &str) -> Result<Vec<Hit>> {
        let options = (self.0)()?;
        if let Some(setting) = options.missing_setting() {
            return Err(ToolError::Failed(format!(
                "{:?} needs web_search.{setting}. Tell the user to set it.",
                options.service
            )));
        }
        let SearchOptions { service, url, key, network } = options;
        let url = service.endpoint(url.as_deref())?;
        let deadline = Instant::now() + MAX_TIME;
        let route = network.proxy(&url).map_or(Route::Direct(Vec::new()), Route::Proxy);
        let client = route.client(&url).map_err(|error| unreachable(&url, &error))?;
        let request = service.request(&client, url.clone(), &key.unwrap_or_default(), query);
        let late =
            |_| ToolError::Failed(format!("{service:?} did not answer in {MAX_TIME:?}. Try again later."));
        let response = timeout_at(deadline, request.send()).await.map_err(late)?;
        let response = response.map_err(|error| unreachable(&url, &error))?;
        let status = response.status();
        service.hits(status, &Body::read(response, deadline).await.text().unwrap_or_default())
    }
}

#[async_trait]
impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({ "type": "object", "properties": { "query": { "type": "string" } }, "required": ["query"] });
        ToolSpec::new(
            "web_search",
            "Search the web (internet) for pages: their titles, URLs and snippets.",
            parameters,
        )
    }

    fn intent(&self, arguments: &Value) -> Result<Intent> {
        let subject = query(arguments)?;
        let effects = vec![Effect::External { action: subject.clone(), read_only: true }];
        Ok(Intent { subject, effects, class: OutputClass::Web, parallel: true })
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> Result<ToolOutput> {
        let hits = unless_cancelled(&context, self.search(&query(&arguments)?)).await?;
        let entry = |(hit, number): (&Hit, usize)| {
            let [title, snippet] = [&hit.title, &hit.snippet].map(|text| one_line(text, MAX_SNIPPET_CHARS));
            format!("{number}. {title}\n{}\n{snippet}", hit.url).trim_end().to_owned()
        };
        let entries: Vec<_> = hits.iter().zip(1..=MAX_HITS).map(entry).collect();
        Ok(ToolOutput::text(if hits.is_empty() {
            "No results. Try other words.".into()
        } else {
            entries.join("\n\n")
        }))
    }
}

fn query(arguments: &Value) -> Result<String> {
    let query = one_line(Arguments(arguments).text(&["query"])?, usize::MAX);
    let refusal =
        || ToolError::Invalid(format!("A query has 1 to {MAX_QUERY_CHARS} characters. Give a few keywords."));
    (1..=MAX_QUERY_CHARS).contains(&query.chars().count()).then_some(query).ok_or_else(refusal)
}
