//! Which model the settings name, and the client for it.

use std::time::Duration;

use nur_config::{Config, DEFAULT_WINDOW, Origin, Settings};
use nur_providers::{Client, Effort, Options, Price, Provider, is_loopback};

use crate::{
    destination::{Destination, default_provider},
    error::Error,
};

pub struct ChosenModel {
    pub client: Client,
    pub price: Option<Price>,
    pub(crate) spec: ClientSpec,
}

impl ChosenModel {
    pub fn destination(&self) -> &Destination {
        &self.spec.destination
    }

    pub fn name(&self) -> &str {
        &self.spec.model
    }

    /// The least of the setting, the table's window and the server's.
    pub fn window(&self, settings: &Settings, served: Option<u64>) -> u64 {
        let known = [settings.context_window, self.client.facts().window, served];
        known.into_iter().flatten().min().unwrap_or(DEFAULT_WINDOW)
    }
}

/// All that a client is made from, so that it is made again only when some of it changes.
#[derive(Clone, PartialEq)]
pub struct ClientSpec {
    destination: Destination,
    model: String,
    effort: Option<Effort>,
    temperature: Option<f64>,
    stream: bool,
    idle_timeout: Option<Duration>,
    /// Where the settings give one.
    price: Option<Price>,
    session_id: String,
}

impl ClientSpec {
    pub fn new(config: &Config, destination: Destination, name: &str, session_id: String) -> Self {
        let settings = &config.settings;
        let model = settings.resolve_alias(name);
        let rates =
            settings.pricing.get(model).or(settings.pricing.get(name)).and_then(|price| price.rates());
        let effort_is_set = *config.origin("reasoning_effort") != Origin::Default;
        Self {
            destination,
            model: model.into(),
            effort: effort_is_set.then(|| effort(settings.reasoning_effort)),
            temperature: settings.temperature,
            stream: settings.stream,
            idle_timeout: settings.idle_timeout_sec.map(Duration::from_secs),
            price: rates.map(|(input, cached, output)| Price::new(input, cached, output)),
            session_id,
        }
    }

    /// From the settings alone, with `name` in place of their model.
    pub fn from_settings(
        config: &Config,
        destination: &Destination,
        name: Option<&str>,
        session_id: &str,
    ) -> Result<Self, Error> {
        if destination.lacks_key(config) {
            return Err(destination.missing_key());
        }
        let name = name.map(String::from).or_else(|| model_name(config, destination));
        let name = name.ok_or_else(|| Error::NoModel { provider: destination.title() })?;
        Ok(Self::new(config, destination.clone(), &name, session_id.into()))
    }

    /// Contacts nobody.
    pub fn connect(self) -> Result<ChosenModel, Error> {
        let destination = &self.destination;
        let client = Client::new(Options {
            provider_id: destination.id().into(),
            base_url: destination.base_url.clone(),
            wire: destination.wire,
            key: destination.key.as_ref().map(|key| key.secret.expose().into()),
            headers: destination.headers.clone(),
            effort: self.effort,
            temperature: self.temperature,
            stream: self.stream,
            idle_timeout: self.idle_timeout,
            session_id: self.session_id.clone(),
            ..Options::new(destination.row, &self.model)
        });
        let client = client.map_err(|error| Error::Unusable(error.to_string()))?;
        tracing::debug!(
            provider = destination.id(),
            self.model,
            wire = destination.wire.as_str(),
            "chose a model"
        );
        Ok(ChosenModel { price: self.price.or(client.facts().price), client, spec: self })
    }
}

/// An unnamed address with a key is a gateway to the default provider. A server with no key is
/// asked what it has.
pub fn model_name(config: &Config, destination: &Destination) -> Option<String> {
    let is_open = destination.key.is_none() && is_loopback(&destination.base_url);
    let is_gateway = destination.row == Provider::CUSTOM && destination.named_id().is_none() && !is_open;
    let of_gateway = default_provider().default_model.filter(|_| is_gateway).map(String::from);
    config.settings.model.clone().or_else(|| destination.default_model.clone()).or(of_gateway)
}

fn effort(set: nur_config::Effort) -> Effort {
    match set {
        nur_config::Effort::Minimal => Effort::Minimal,
        nur_config::Effort::Low => Effort::Low,
        nur_config::Effort::Medium => Effort::Medium,
        nur_config::Effort::High => Effort::High,
        nur_config::Effort::Xhigh => Effort::XHigh,
    }
}
