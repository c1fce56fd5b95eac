//! Which model the settings name, and the client for it.

use std::sync::Arc;

use nur_agent::Halt;
use nur_providers::{Client, Options, Price, Provider, Wire};
use parking_lot::Mutex;

use crate::{commands::invalid, meter::Metered, session::Session};

pub(crate) struct ChosenModel {
    pub client: Client,
    pub price: Option<Price>,
}

/// Clients last across prompts, since each remembers what it has encoded and learned.
#[derive(Default)]
pub(crate) struct Models(Mutex<Option<Arc<ChosenModel>>>);

impl Session {
    /// The main model, if there is one yet.
    pub(crate) fn chosen_model(&self) -> Option<Arc<ChosenModel>> {
        self.models.0.lock().clone()
    }

    pub(crate) async fn model(&self) -> Result<Metered, Halt> {
        let chosen = self.chosen_model().map_or_else(|| self.connect(None), Ok)?;
        *self.models.0.lock() = Some(chosen.clone());
        self.announce_status();
        Ok(Metered { session: self.shared(), chosen })
    }

    /// Another model or alias at the same endpoint; with `None`, the main one.
    pub(crate) async fn model_named(&self, name: Option<&str>) -> Result<Metered, Halt> {
        match name {
            Some(_) => Ok(Metered { session: self.shared(), chosen: self.connect(name)? }),
            None => self.model().await,
        }
    }

    fn connect(&self, name: Option<&str>) -> Result<Arc<ChosenModel>, Halt> {
        let config = self.config();
        let settings = &config.settings;
        let at_url = || settings.base_url.as_deref().map(|url| Provider::at(url).unwrap_or(Provider::CUSTOM));
        let provider = settings.provider.as_deref().and_then(Provider::find).or_else(at_url);
        let provider = provider.ok_or_else(|| invalid("No provider is set."))?;
        let name = name.or(settings.model.as_deref()).or(provider.default_model);
        let model = settings.resolve_alias(name.ok_or_else(|| invalid("No model is set."))?);
        let options = Options {
            base_url: settings.base_url.clone().unwrap_or_else(|| provider.base_url.into()),
            wire: settings.api.and_then(|api| Wire::parse(api.as_str())).unwrap_or(provider.wire),
            key: config.env.get("NUR_API_KEY").map(String::from),
            temperature: settings.temperature,
            stream: settings.stream,
            session_id: self.id(),
            ..Options::new(provider, model)
        };
        let client = Client::new(options).map_err(invalid)?;
        let set_price = settings.pricing.get(model).and_then(|price| price.rates());
        let price = set_price
            .map(|(input, cached, output)| Price::new(input, cached, output))
            .or(client.facts().price);
        Ok(Arc::new(ChosenModel { client, price }))
    }
}
