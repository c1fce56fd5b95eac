//! Which model the settings name, and the client for it.

use std::{sync::Arc, time::Duration};

use nur_agent::Halt;
use nur_config::{Config, Origin};
use nur_providers::{Client, Effort, Options, PROVIDERS, Price, Provider, is_loopback};
use parking_lot::Mutex;

use crate::{Destination, Workspace, commands::invalid, login, meter::Metered, session::Session};

pub(crate) struct ChosenModel {
    pub client: Client,
    pub price: Option<Price>,
    plan: Plan,
}

impl ChosenModel {
    pub(crate) fn destination(&self) -> &Destination {
        &self.plan.destination
    }
}

/// All that a client is made from, so that it is made again only when some of it changes.
#[derive(Clone, PartialEq)]
pub(crate) struct Plan {
    destination: Destination,
    model: String,
    effort: Option<Effort>,
    temperature: Option<f64>,
    stream: bool,
    idle_timeout: Option<Duration>,

    rates: Option<(f64, f64, f64)>,
    session_id: String,
}

impl Plan {
    pub(crate) fn new(config: &Config, destination: Destination, name: &str, session_id: String) -> Self {
        let settings = &config.settings;
        let model = settings.resolve_alias(name);
        let effort_is_set = *config.origin("reasoning_effort") != Origin::Default;
        Self {
            destination,
            model: model.into(),
            effort: Effort::parse(settings.reasoning_effort.as_str()).filter(|_| effort_is_set),
            temperature: settings.temperature,
            stream: settings.stream,
            idle_timeout: settings.idle_timeout_sec.map(Duration::from_secs),

            rates: settings.pricing.get(model).or(settings.pricing.get(name)).and_then(|price| price.rates()),
            session_id,
        }
    }

    /// From the settings alone, with `name` in place of their model.
    fn from_settings(config: &Config, name: Option<&str>, session_id: String) -> Result<Self, Halt> {
        let destination = Destination::of(config)?;
        if destination.lacks_key(config) {
            return Err(destination.missing_key());
        }
        let name = name.map(String::from).or_else(|| model_name(config, &destination)).ok_or_else(|| {
            invalid(format!(
                "No model is set for {}. Name one with `--model` or NUR_MODEL.",
                destination.title()
            ))
        })?;
        Ok(Self::new(config, destination, &name, session_id))
    }

    pub(crate) fn connect(self) -> Result<ChosenModel, Halt> {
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
        let client = client.map_err(invalid)?;
        let set_price = self.rates.map(|(input, cached, output)| Price::new(input, cached, output));
        Ok(ChosenModel { price: set_price.or(client.facts().price), client, plan: self })
    }
}

/// An unnamed address with a key is a gateway to the default provider. A server with no key is
/// asked what it has.
pub(crate) fn model_name(config: &Config, destination: &Destination) -> Option<String> {
    let is_open = destination.key.is_none() && is_loopback(&destination.base_url);
    let is_gateway = destination.row == Provider::CUSTOM && destination.named_id().is_none() && !is_open;
    let of_gateway = PROVIDERS[0].default_model.filter(|_| is_gateway).map(String::from);
    config.settings.model.clone().or_else(|| destination.default_model.clone()).or(of_gateway)
}

impl Workspace {
    /// Whether the settings give no endpoint that could be used without a key being typed.
    pub fn needs_login(&self) -> bool {
        Destination::candidates(&self.config)
            .is_ok_and(|all| all.iter().all(|each| each.lacks_key(&self.config)))
    }

    /// The model that the settings name, with no question asked and nobody contacted.
    pub(crate) fn connect(&self) -> Result<ChosenModel, Halt> {
        Plan::from_settings(&self.config, None, String::new())?.connect()
    }
}

/// Clients last across prompts, since each remembers what it has encoded and learned.
#[derive(Default)]
pub(crate) struct Models {
    main: Mutex<Option<Arc<ChosenModel>>>,
    others: Mutex<Vec<Arc<ChosenModel>>>,
}

impl Session {
    /// The main model, if there is one yet.
    pub(crate) fn chosen_model(&self) -> Option<Arc<ChosenModel>> {
        self.models.main.lock().clone()
    }

    /// Brings the main model into line with the settings, with no question asked.
    pub(crate) fn choose_model(&self) -> Result<Arc<ChosenModel>, Halt> {
        let (config, before) = (self.config(), self.chosen_model());
        let chosen = Plan::from_settings(&config, None, self.id()).and_then(|plan| match &before {
            Some(same) if same.plan == plan => Ok(same.clone()),
            _ => plan.connect().map(Arc::new),
        });
        *self.models.main.lock() = chosen.clone().ok();
        if let Ok(Plan { destination, model, .. }) = chosen.as_ref().map(|chosen| &chosen.plan)
            && let Some(name) = destination.key_variable()
            && before.is_none_or(|before| before.destination() != destination)
            && !Destination::is_named(&config)
        {
            self.inform(format!(
                "Using {model} from {} ({}), since {name} is set.",
                destination.title(),
                destination.id()
            ));
        }
        self.announce_status();
        chosen
    }

    /// The main model. Where the settings fall short, the server or the person is asked.
    pub(crate) async fn model(&self) -> Result<Metered, Halt> {
        let chosen = match self.choose_model() {
            Ok(chosen) => chosen,
            Err(_) => {
                let session = self.shared();
                let cancel = self.cancel();
                cancel
                    .run_until_cancelled(login::complete_setup(&session))
                    .await
                    .ok_or_else(Halt::interrupted)??;
                self.choose_model()?
            }
        };
        Ok(Metered { session: self.shared(), chosen })
    }

    /// Another model or alias at the same endpoint; with `None`, the main one.
    pub(crate) async fn model_named(&self, name: Option<&str>) -> Result<Metered, Halt> {
        if name.is_none() {
            return self.model().await;
        }
        let plan = Plan::from_settings(&self.config(), name, self.id())?;
        let mut others = self.models.others.lock();
        let known = others.iter().find(|other| other.plan == plan).cloned();
        let chosen = known.map_or_else(|| plan.connect().map(Arc::new), Ok)?;
        others.retain(|other| other.plan.model != chosen.plan.model);
        others.push(chosen.clone());
        Ok(Metered { session: self.shared(), chosen })
    }
}
