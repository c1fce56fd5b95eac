//! An OpenAI-compatible embeddings endpoint.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::http::{Failure, Http, while_trying_to};
use crate::{Embedder, Model, Result};

/// A single text is a query, which someone is waiting for.
const TIME_PER_TEXT: Duration = Duration::from_secs(10);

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
        let response = request.json(&body).timeout(TIME_PER_TEXT * texts.len() as u32).send().await?;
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
        self.http.block_on(self.request(texts)).map_err(while_trying_to("use the embeddings endpoint"))
    }
}
