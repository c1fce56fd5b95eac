//! Asking a server about itself: its models, and the window that it really serves.

use std::time::Duration;

use futures_util::future::join_all;
use nur_catalog::{PROVIDERS, Provider, Wire};
use nur_model::ModelError;
use serde_json::Value;
use tokio::time::timeout;

use super::Client;
use crate::{
    failure::{Failure, Kind},
    options::Options,
    receive,
};

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_LISTING_BYTES: usize = 32 << 20;
const WINDOW_FIELDS: [&str; 5] =
    ["max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedModel {
    pub id: String,
    pub window: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalServer {
    pub provider: &'static Provider,
    pub base_url: String,
    /// Never empty.
    pub models: Vec<ListedModel>,
}

/// Where the local servers listen unless they are told otherwise.
pub fn usual_addresses() -> Vec<(&'static Provider, String)> {
    let rows = PROVIDERS.iter().filter(|row| row.local).map(|row| (row, row.base_url.into()));
    let older_llamacpp = Provider::find("llamacpp").map(|row| (row, "http://localhost:8080/v1".into()));
    rows.chain(older_llamacpp).collect()
}

/// The addresses at which a server offers a model. They are tried together, and with no key.
pub async fn discover(addresses: Vec<(&'static Provider, String)>) -> Vec<LocalServer> {
    let ask = async |(provider, base_url): (&'static Provider, String)| {
        let client =
            Client::new(Options { base_url: base_url.clone(), ..Options::new(provider, "") }).ok()?;
        let models = timeout(DISCOVERY_TIMEOUT, client.models()).await.ok()?.ok()?;
        (!models.is_empty()).then_some(LocalServer { provider, base_url, models })
    };
    join_all(addresses.into_iter().map(ask)).await.into_iter().flatten().collect()
}

impl Client {
    /// The models that the server offers for conversation, in its own order.
    pub async fn models(&self) -> Result<Vec<ListedModel>, ModelError> {
        let listing = self.get("models").await.map_err(|failure| self.describe_at("models", &failure))?;
        let listed = |entry: &Value| {
            // Gemini lists its models under a prefix that requests do without.
            let id = entry["id"].as_str().or(entry["slug"].as_str())?.trim_start_matches("models/");
            let window = WINDOW_FIELDS.iter().find_map(|field| positive(&entry[field]));
            let is_hidden =
                entry["slug"].is_string() && entry["visibility"].as_str().is_some_and(|it| it != "list");
            let is_usable = !id.contains("embed") && !id.contains(char::is_control) && !is_hidden;
            is_usable.then(|| ListedModel { id: id.into(), window })
        };
        Ok(list(listing.get("data").or(listing.get("models")).unwrap_or(&listing))
            .filter_map(listed)
            .collect())
    }

    /// The window that the server has for this model, if it tells. Ollama tells only once the
    /// model is loaded, so ask after the first reply.
    pub async fn served_window(&self) -> Option<u64> {
        let model = self.options.model.as_str();
        let listed = async { self.models().await.ok()?.into_iter().find(|each| each.id == model)?.window };
        if !self.options.provider.local && self.options.provider != Provider::CUSTOM {
            return listed.await;
        }
        let llamacpp =
            async { positive(&self.get("/props").await.ok()?["default_generation_settings"]["n_ctx"]) };
        let ollama = async {
            let loaded = self.get("/api/ps").await.ok()?;
            let is_ours = |name: &str| name == model || name.strip_suffix(":latest") == Some(model);
            let ours =
                |entry: &&Value| ["name", "model"].iter().any(|key| entry[key].as_str().is_some_and(is_ours));
            positive(&list(&loaded["models"]).find(ours)?["context_length"])
        };
        let lmstudio = async {
            let all = self.get("/api/v1/models").await.ok()?;
            let mut loaded = list(&all["models"])
                .flat_map(|entry| list(&entry["loaded_instances"]).map(move |each| (entry, each)));
            let (_, instance) =
                loaded.find(|(entry, instance)| entry["key"] == model || instance["id"] == model)?;
            positive(&instance["config"]["context_length"])
        };
        let (llamacpp, ollama, lmstudio, listed) = tokio::join!(llamacpp, ollama, lmstudio, listed);
        llamacpp.or(ollama).or(lmstudio).or(listed)
    }

    async fn get(&self, path: &str) -> Result<Value, Failure> {
        let key = self.key(None).await?;
        let mut request = self.transport.get(&self.dialect(), path, key.as_deref()).timeout(LISTING_TIMEOUT);
        if self.options.wire == Wire::Messages && path == "models" {
            request = request.query(&[("limit", 1000)]);
        }
        let response = request.send().await.map_err(|error| Failure::transport(&error))?;
        let response = receive::successful(response).await.map_err(|mut failure| {
            self.refine(&mut failure, key.iter());
            failure
        })?;
        let body = receive::text(response, LISTING_TIMEOUT, MAX_LISTING_BYTES).await?;
        serde_json::from_str(&body).map_err(|_| Failure::new(Kind::Server, "its list of models is not JSON"))
    }
}

fn list(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

fn positive(value: &Value) -> Option<u64> {
    value.as_u64().filter(|number| *number > 0)
}
