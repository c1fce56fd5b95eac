//! Which model the settings name, and the client for it.

use std::{sync::Arc, time::Duration};

use nur_config::{Config, DEFAULT_WINDOW, Origin, Settings};
use nur_providers::{
    CacheLifetime, Client, Credentials, Effort, LastReply, ModelInfo, Options, Price, Provider, Rates,
    is_loopback,
};

use crate::{
    destination::{Destination, Role},
    detect::default_provider,
    error::Error,
    key_source::OnSecret,
};

/// What Claude charges for a cache write, as a multiple of its input.
const CLAUDE_WRITE_FACTOR: f64 = 1.25;

pub struct ChosenModel {
    pub client: Client,
    pub(crate) spec: ClientSpec,
}

impl ChosenModel {
    pub fn destination(&self) -> &Destination {
        &self.spec.destination
    }

    pub fn name(&self) -> &str {
        &self.spec.model
    }

    /// Its name and its provider, for a person.
    pub fn title(&self) -> String {
        format!("{} from {}", self.name(), self.destination().title())
    }

    /// For a short prompt at the usual hours.
    pub fn rates(&self) -> Option<Rates> {
        self.client.info().price.as_ref().map(|price| price.rates)
    }

    /// The least of the setting, the table's window and the server's.
    pub fn window(&self, settings: &Settings, served: Option<u64>) -> u64 {
        let info = self.client.info();
        let of_table = if settings.context_window.is_some() { info.window } else { info.default_window() };
        [settings.context_window, of_table, served].into_iter().flatten().min().unwrap_or(DEFAULT_WINDOW)
    }
}

/// All that a client is made from, so that it is made again only when some of it changes.
#[derive(Clone, PartialEq)]
pub struct ClientSpec {
    pub(crate) destination: Destination,
    pub(crate) model: String,
    effort: Option<Effort>,
    temperature: Option<f64>,
    max_output_tokens: Option<u64>,
    stream: bool,
    cache_lifetime: CacheLifetime,
    idle_timeout: Option<Duration>,
    retry_for: Duration,
    /// Where the settings give one.
    price: Option<Price>,
    session_id: String,
}

impl ClientSpec {
    pub fn new(config: &Config, destination: Destination, name: &str, session_id: String) -> Self {
        let settings = &config.settings;
        let model = settings.resolve_alias(name);
        let pricing = settings.pricing.get(model).or(settings.pricing.get(name));
        let effort_is_set = *config.origin("reasoning_effort") != Origin::Default;
        Self {
            model: model.into(),
            effort: effort_is_set.then(|| effort(settings.reasoning_effort)),
            temperature: settings.temperature,
            max_output_tokens: destination.table.max_output_tokens.or(settings.max_output_tokens),
            stream: settings.stream,
            cache_lifetime: cache_lifetime(settings.cache_lifetime),
            idle_timeout: settings.idle_timeout_sec.map(Duration::from_secs),
            retry_for: Duration::from_secs(settings.retry_for_sec),
            price: pricing.and_then(|pricing| price(*pricing, &destination, model)),
            session_id,
            destination,
        }
    }

    /// From the settings alone, with `name` in place of their model.
    pub fn from_settings(
        config: &Config,
        destination: &Destination,
        name: Option<&str>,
        session_id: &str,
    ) -> Result<Self, Error> {
        if destination.lacks_key(config) || destination.base_url.is_empty() {
            return Err(destination.missing_key());
        }
        let name = name.map(String::from).or_else(|| model_name(config, destination));
        let name = name.ok_or_else(|| Error::NoModel { provider: destination.title() })?;
        Ok(Self::new(config, destination.clone(), &name, session_id.into()))
    }

    /// For a trial, where a person is waiting to hear of a failure.
    pub fn without_waiting(self) -> Self {
        Self { retry_for: self.retry_for.min(Duration::from_secs(15)), ..self }
    }

    /// A client that shares nothing with a session's. Contacts nobody.
    pub fn connect(self, config: &Config, on_secret: OnSecret) -> Result<ChosenModel, Error> {
        let credentials = self.destination.key_source.as_ref().map(|source| source.open(config, on_secret));
        self.connect_with(credentials, LastReply::default())
    }

    pub(crate) fn connect_with(
        self,
        credentials: Option<Arc<dyn Credentials>>,
        last_reply: LastReply,
    ) -> Result<ChosenModel, Error> {
        let destination = &self.destination;
        let table = &destination.table;
        let client = Client::new(Options {
            provider_id: destination.id().into(),
            base_url: destination.base_url.clone(),
            wire: destination.wire,
            wire_is_guess: destination.wire_is_guess,
            key: destination.key.as_ref().map(|key| key.secret.expose().into()),
            key_is_bearer: destination.key_variable().is_some_and(Provider::is_bearer_variable),
            credentials,
            headers: table.headers.clone().into_iter().collect(),
            body: table.body.clone(),
            websocket: table.websocket,
            gzip: table.gzip,
            effort: self.effort,
            temperature: self.temperature,
            max_output_tokens: self.max_output_tokens,
            stream: self.stream,
            session_id: self.session_id.clone(),
            cache_lifetime: self.cache_lifetime,
            price: self.price.clone(),
            idle_timeout: self.idle_timeout,
            retry_for: self.retry_for,
            last_reply,
            ..Options::new(destination.row, &self.model)
        });
        let client = client.map_err(|error| match destination.gateway_variable {
            Some(variable) => Error::Unusable(error.to_string().replace("`base_url`", variable)),
            None => Error::Unusable(error.to_string()),
        })?;
        tracing::debug!(
            provider = destination.id(),
            self.model,
            wire = destination.wire.as_str(),
            "chose a model"
        );
        Ok(ChosenModel { client, spec: self })
    }
}

/// An unnamed address with a key is a gateway to the default provider. A server with no key is
/// asked what it has.
pub fn model_name(config: &Config, destination: &Destination) -> Option<String> {
    let is_open = destination.key.is_none() && is_loopback(&destination.base_url);
    let is_gateway = destination.row == Provider::CUSTOM && destination.named_id().is_none() && !is_open;
    let of_gateway = default_provider().default_model.filter(|_| is_gateway).map(String::from);
    let set = config.settings.model.clone().filter(|_| destination.role == Role::Main);
    set.or_else(|| destination.default_model.clone()).or(of_gateway)
}

fn price(pricing: nur_config::Price, destination: &Destination, model: &str) -> Option<Price> {
    let (input, cached_input, output) = pricing.rates()?;
    let is_claude = ModelInfo::of(destination.row, model, &destination.base_url).is_claude;
    let cache_write =
        pricing.cache_write.unwrap_or(if is_claude { input * CLAUDE_WRITE_FACTOR } else { input });
    Some(Rates::new(input, cached_input, cache_write, output).into())
}

fn effort(set: nur_config::Effort) -> Effort {
    match set {
        nur_config::Effort::None => Effort::None,
        nur_config::Effort::Minimal => Effort::Minimal,
        nur_config::Effort::Low => Effort::Low,
        nur_config::Effort::Medium => Effort::Medium,
        nur_config::Effort::High => Effort::High,
        nur_config::Effort::Xhigh => Effort::XHigh,
        nur_config::Effort::Max => Effort::Max,
    }
}

fn cache_lifetime(set: nur_config::CacheLifetime) -> CacheLifetime {
    match set {
        nur_config::CacheLifetime::Auto => CacheLifetime::Auto,
        nur_config::CacheLifetime::Short => CacheLifetime::Short,
        nur_config::CacheLifetime::Long => CacheLifetime::Long,
    }
}
