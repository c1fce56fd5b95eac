//! What each search service is sent, and what it answers.

use nur_model::ToolError;
use reqwest::{Client, RequestBuilder, StatusCode, header::ACCEPT};
use serde_json::{Value, json};
use url::Url;

use super::{Hit, MAX_HITS, duckduckgo};
use crate::{Result, html, network::parse_url};

const BRAVE_MAX_WORDS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    DuckDuckGo,
    SearXNG,
    Brave,
    Tavily,
}

impl Service {
    /// `given` is the whole address, or what comes before the service's usual path.
    pub(super) fn endpoint(self, given: Option<&str>) -> Result<Url> {
        let (home, path) = match self {
            Self::DuckDuckGo => ("https://html.duckduckgo.com", "/html/"),
            Self::SearXNG => ("", "/search"),
            Self::Brave => ("https://api.search.brave.com", "/res/v1/web/search"),
            Self::Tavily => ("https://api.tavily.com", "/search"),
        };
        let mut url = parse_url(given.unwrap_or(home))?;
        let prefix = url.path().trim_end_matches('/').trim_end_matches(path.trim_end_matches('/')).to_owned();
        url.set_path(&format!("{prefix}{path}"));
        Ok(url)
    }

    pub(super) fn request(self, client: &Client, url: Url, key: &str, query: &str) -> RequestBuilder {
        match self {
            Self::DuckDuckGo => client.post(url).form(&[("q", query), ("b", "")]),
            Self::SearXNG => client.get(url).query(&[("q", query), ("format", "json")]),
            Self::Brave => {
                let words: Vec<_> = query.split_whitespace().take(BRAVE_MAX_WORDS).collect();
                (client.get(url).query(&[("q", words.join(" ")), ("count", MAX_HITS.to_string())]))
                    .header(ACCEPT, "application/json")
                    .header("X-Subscription-Token", key)
            }
            Self::Tavily => {
                client.post(url).bearer_auth(key).json(&json!({ "query": query, "max_results": MAX_HITS }))
            }
        }
    }

    pub(super) fn hits(self, status: StatusCode, body: &str) -> Result<Vec<Hit>> {
        if !status.is_success() {
            return Err(ToolError::Failed(format!(
                "{self:?} answered {status}. {}",
                self.advice(status, body)
            )));
        }
        let (list, snippet) = match self {
            Self::DuckDuckGo => return duckduckgo::hits(body),
            Self::SearXNG | Self::Tavily => ("/results", "content"),
            Self::Brave => ("/web/results", "description"),
        };
        let not_json = |_| {
            ToolError::Failed(format!(
                "{self:?} did not answer in JSON. Tell the user to check web_search.url."
            ))
        };
        let answer: Value = serde_json::from_str(body).map_err(not_json)?;
        let hit = |result: &Value| {
            let text = |field: &str| self.plain(result[field].as_str().unwrap_or_default());
            Some(Hit { title: text("title"), url: result["url"].as_str()?.into(), snippet: text(snippet) })
        };
        Ok(answer.pointer(list).and_then(Value::as_array).into_iter().flatten().filter_map(hit).collect())
    }

    /// Brave writes its texts as HTML.
    fn plain(self, text: &str) -> String {
        let tree = (self == Self::Brave).then(|| html::parse(text)).flatten();
        tree.map_or_else(|| text.into(), |tree| html::text_of(&tree.root()))
    }

    fn advice(self, status: StatusCode, body: &str) -> &'static str {
        match (self, status.as_u16()) {
            (Self::SearXNG, 403) => "Tell the user to add json to search.formats in its settings.yml.",
            // Brave answers a wrong key and a wrong query with the same status.
            (Self::Brave, 422) if !body.to_lowercase().contains("token") => "Try a shorter, plainer query.",
            (Self::Brave | Self::Tavily, 401 | 403 | 422) => "Tell the user to check web_search.api_key.",
            (_, 300..=399 | 404) => "Tell the user to check web_search.url.",
            _ => "Try again later, or go on without it.",
        }
    }
}
