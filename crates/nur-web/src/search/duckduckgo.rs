//! DuckDuckGo has no API for web results, so this reads its page for browsers without scripts.

use htmd::node::Node;
use nur_model::ToolError;
use url::Url;

use super::Hit;
use crate::{Result, html};

const TURNED_AWAY: &str = "DuckDuckGo took this for a robot and gave no results. Try again later, or tell the user \
    that web_search.backend can name SearXNG, Brave or Tavily.";

pub(super) fn hits(page: &str) -> Result<Vec<Hit>> {
    let is_challenge = |node: &Node| node.attr("id").is_some_and(|id| id == "challenge-form");
    let tree = html::parse(page).filter(|tree| tree.root().find(is_challenge).is_none());
    let tree = tree.ok_or_else(|| ToolError::Failed(TURNED_AWAY.into()))?;
    let mut hits = Vec::new();
    html::visit(&tree.root(), |node| {
        let is =
            |class| node.attr("class").is_some_and(|all| all.split_whitespace().any(|each| each == class));
        if is("result__a") {
            let url = node.attr("href").and_then(|href| target(&href));
            hits.push(url.map(|url| Hit { title: html::text_of(node), url, snippet: String::new() }));
        } else if is("result__snippet")
            && let Some(Some(hit)) = hits.last_mut()
        {
            hit.snippet = html::text_of(node);
        }
    });
    Ok(hits.into_iter().flatten().collect())
}

/// Where a link leads, past the service's own redirect. `None` for an advertisement.
fn target(href: &str) -> Option<String> {
    let link = Url::parse("https://duckduckgo.com").ok()?.join(href).ok()?;
    let wrapped = link.query_pairs().find(|(name, _)| name == "uddg").and_then(|(_, url)| url.parse().ok());
    let url: Url = wrapped.unwrap_or(link);
    (url.host_str() != Some("duckduckgo.com") || url.path() != "/y.js").then(|| url.into())
}
