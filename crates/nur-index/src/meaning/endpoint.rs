//! An OpenAI-compatible embeddings endpoint.

use std::time::Duration;

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::http::{Failure, Http, while_trying_to};
use crate::{Embedder, Model, Result};

/// A single text is a query, which someone is waiting for.
const TIME_PER_TEXT: Duration = Duration::from_secs(10);
/// The most that DashScope takes in one request.
const MAX_TEXTS: usize = 10;
const RATE_LIMIT_WAITS: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(15)];

#[derive(Clone)]
pub struct Endpoint {
    /// Without `/embeddings`.
    pub base_url: String,
    /// A server with one model may need no name for it.
    pub model: Option<String>,
    pub key: Option<String>,
}

impl Model {
    /// A model that is sent every passage and query.
    pub fn at_endpoint(endpoint: Endpoint) -> Self {
        let name = format!("{} at {}", endpoint.model.as_deref().unwrap_or_default(), endpoint.base_url);
        Self::new(name, move |_| {
            let http = Http::new().map_err(while_trying_to("make an HTTP client"))?;
            Ok(Box::new(Client { endpoint: endpoint.clone(), http }))
        })
    }
}

struct Client {
    endpoint: Endpoint,
    http: Http,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Client {
    async fn request(&self, texts: &[String]) -> std::result::Result<Vec<Vec<f32>>, Failure> {
        let Endpoint { base_url, model, key } = &self.endpoint;
        let mut body = json!({ "input": texts });
        if let Some(model) = model {
            body["model"] = json!(model);
        }
        let mut request = self.http.client.post(format!("{}/embeddings", base_url.trim_end_matches('/')));
        if let Some(key) = key {
            request = request.bearer_auth(key);
        }
        let request = request.json(&body).timeout(TIME_PER_TEXT * texts.len() as u32);
        // A query gets only the shortest wait.
        let mut waits = RATE_LIMIT_WAITS.into_iter().take(texts.len());
        let response = loop {
            let response = request.try_clone().ok_or("the request cannot be repeated")?.send().await?;
            match waits.next().filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => break response,
            }
        };
        let status = response.status();
        if !status.is_success() {
            return Err(format!("it answered {status}: {:.200}", response.text().await?.trim()).into());
        }
        let Reply { mut data } = response.json().await?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

impl Embedder for Client {
    fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::new();
        for batch in texts.chunks(MAX_TEXTS) {
            let embedded = self.http.block_on(self.request(batch));
            vectors.extend(embedded.map_err(while_trying_to("use the embeddings endpoint"))?);
        }
        Ok(vectors)
    }
}
