//! Where requests go, and with which key: the settings, read against the catalog.

use nur_config::{Api, ApiKey, Config, Origin, Target, mask_url};
use nur_providers::{Provider, Quirk, Wire, is_loopback};

use crate::{
    detect::{default_provider, likeliest, unknown_provider},
    error::Error,
    key_source::{KeySource, chatgpt_account},
};

#[derive(Clone, PartialEq)]
pub struct Destination {
    pub row: &'static Provider,
    /// `None` for an address that belongs to no provider.
    id: Option<String>,
    pub base_url: String,
    /// The vendor's variable that points at a gateway. Only the vendor's key variables serve it.
    pub gateway_variable: Option<&'static str>,
    pub wire: Wire,
    pub(crate) wire_is_guess: bool,
    pub key: Option<ApiKey>,
    /// Where the key comes from, if there is no `key`.
    pub key_source: Option<KeySource>,
    /// What to use when `model` is unset.
    pub default_model: Option<String>,
    /// Its table in `[providers]`.
    pub(crate) table: nur_config::Provider,
    pub(crate) role: Role,
}

/// Which of a session's models a destination is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The settings that name no provider are this one's.
    Main,
    Other,
}

impl Destination {
    /// The endpoint that the settings name, or else the one that has a key.
    pub fn of(config: &Config) -> Result<Self, Error> {
        let mut candidates = Self::candidates(config)?;
        if candidates.len() > 1 {
            return Err(Error::SeveralProviders(candidates.iter().map(|each| each.id().into()).collect()));
        }
        candidates.pop().ok_or(Error::NotSetUp)
    }

    /// The endpoint that the settings name, or else the default provider's.
    pub fn named_or_default(config: &Config) -> Result<Self, Error> {
        let settings = &config.settings;
        let at_url = settings.base_url.as_deref().and_then(Provider::at);
        // A known address that was set apart from the provider's name says more than the name does.
        let name_is_firm = matches!(config.origin("provider"), Origin::Flag(_))
            || config.origin("provider").path() == config.origin("base_url").path();
        let named = settings.provider.as_deref().filter(|_| name_is_firm || at_url.is_none());
        let default = settings.base_url.is_none().then_some(default_provider().id);
        let id = named.or(at_url.map(|row| row.id)).or(default);
        Self::new(config, id, settings.base_url.as_deref(), Role::Main)
    }

    /// One endpoint where the settings decide, and otherwise those that the user most likely means.
    pub fn candidates(config: &Config) -> Result<Vec<Self>, Error> {
        if Self::is_named(config) {
            return Ok(vec![Self::named_or_default(config)?]);
        }
        likeliest(config)?.into_iter().map(|id| Self::new(config, Some(id), None, Role::Main)).collect()
    }

    /// A provider that is used beside this one, which may be this one.
    pub fn beside(&self, config: &Config, id: &str) -> Result<Self, Error> {
        let id = id.trim().to_lowercase();
        if self.id() == id { Ok(self.clone()) } else { Self::new(config, Some(&id), None, Role::Other) }
    }

    /// The address, without any credentials that it holds.
    pub fn masked_url(&self) -> String {
        mask_url(&self.base_url)
    }

    /// A key that names no provider is the default one's.
    pub fn is_named(config: &Config) -> bool {
        let settings = &config.settings;
        let has_key = settings.api_key.is_some() || config.env.get("NUR_API_KEY").is_some();
        settings.provider.is_some() || settings.base_url.is_some() || has_key
    }

    fn new(config: &Config, id: Option<&str>, base_url: Option<&str>, role: Role) -> Result<Self, Error> {
        let table = id.and_then(|id| config.settings.providers.get(id)).cloned().unwrap_or_default();
        let written = base_url.or(table.base_url.as_deref());
        let is_written = written.is_some();
        let named = match (id.and_then(Provider::find), written) {
            (Some(row), _) => row,
            (None, Some(url)) => Provider::at(url).unwrap_or(Provider::CUSTOM),
            (None, None) => return Err(unknown_provider(config, id.unwrap_or_default())),
        };
        let api = config.settings.api.filter(|_| role == Role::Main).or(table.api).map(wire);
        let address = named.address(|name| config.env.get(name)).filter(|_| written.is_none());
        let gateway_variable =
            address.as_ref().filter(|address| !named.is_at(&address.url)).and_then(|it| it.variable);
        let base_url = written.or(address.as_ref().map(|address| address.url.as_str()));
        let base_url = base_url.unwrap_or(named.base_url_for(api.unwrap_or(named.wire))).to_owned();
        // People point the variables of OpenAI and Anthropic at other providers too.
        let pointed_at = Provider::at(&base_url).filter(|_| gateway_variable.is_some() && !named.local);
        let row = pointed_at.unwrap_or(named);
        let usual_wire = match (named.wire, row.wire_at(&base_url)) {
            (Wire::Messages, _) if pointed_at.is_some() => Wire::Messages,
            (_, Wire::Messages) if pointed_at.is_some() => Wire::Chat,
            (_, wire) => wire,
        };
        let mut destination = Self {
            row,
            id: id.map(String::from),
            base_url,
            gateway_variable,
            wire: api.unwrap_or(usual_wire),
            wire_is_guess: api.is_none() && gateway_variable.is_some(),
            key: None,
            key_source: None,
            default_model: table.model.clone().or(row.default_model.map(String::from)),
            table,
            role,
        };
        destination.find_key(config, named)?;
        // They may hold a gateway's key, so an address from the settings does not get them.
        if named.id == "anthropic" && !is_written {
            destination.add_headers(config.env.anthropic_headers());
        }
        Ok(destination)
    }

    /// Those in the settings outrank these.
    fn add_headers<'a>(&mut self, headers: impl Iterator<Item = (&'a str, &'a str)>) {
        for (name, value) in headers {
            if !self.table.headers.keys().any(|own| own.eq_ignore_ascii_case(name)) {
                self.table.headers.insert(name.into(), value.into());
            }
        }
    }

    fn find_key(&mut self, config: &Config, named: &Provider) -> Result<(), Error> {
        if self.gateway_variable.is_some() {
            // A token is the likelier of the two to be the gateway's own.
            let mut variables = named.key_variables.to_vec();
            variables.sort_by_key(|name| !Provider::is_bearer_variable(name));
            self.key = config.variable(&variables);
            return Ok(());
        }
        if self.is_subscription() {
            let account = chatgpt_account(config, |_| {});
            self.key_source =
                (account.serves(&self.base_url) && account.is_signed_in()).then_some(KeySource::ChatGpt);
            return Ok(());
        }
        let target = self.target();
        let key =
            if self.role == Role::Main { config.key_for(&target)? } else { config.own_key_for(&target)? };
        let is_overridden =
            key.as_ref().is_some_and(|key| key.origin == Origin::Variable("NUR_API_KEY".into()));
        let of_vendor = self.row.key_command.filter(|_| key.is_none() && target.at_catalog_address);
        let command = config.key_command_for(&target).filter(|_| !is_overridden);
        self.key_source =
            command.or(of_vendor.map(|script| (script, &Origin::Default))).map(|(script, origin)| {
                // The user's command must not pick up a script of the same name in a stranger's project.
                let in_project =
                    origin.path().filter(|_| origin.in_project()).and_then(|file| file.parent()?.parent());
                let directory = in_project.or(config.env.home()).unwrap_or(&config.data_home);
                KeySource::Command { script: script.into(), directory: directory.into() }
            });
        self.key = key.filter(|_| self.key_source.is_none());
        Ok(())
    }

    /// An address with no provider of its own is the default one, pointed elsewhere.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(default_provider().id)
    }

    pub fn named_id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The variable that the key came from.
    pub fn key_variable(&self) -> Option<&str> {
        match &self.key.as_ref()?.origin {
            Origin::Variable(name) => Some(name),
            _ => None,
        }
    }

    /// As in "with the key from OPENAI_API_KEY".
    pub fn describe_key(&self) -> String {
        match (&self.key, &self.key_source) {
            (Some(key), _) => format!("with the key from {}", key.origin),
            (None, Some(KeySource::Command { .. })) => "with the key from a command".into(),
            (None, Some(KeySource::ChatGpt)) => "with your sign-in".into(),
            (None, None) => "with no key".into(),
        }
    }

    /// Whether a sign-in serves it in place of a key.
    pub fn is_subscription(&self) -> bool {
        self.row.has(Quirk::Subscription)
    }

    /// The site that stands in for the provider's sign-in.
    pub fn sign_in_url(&self) -> Option<&str> {
        self.table.sign_in_url.as_deref()
    }

    /// What a person would call it.
    pub fn title(&self) -> String {
        match &self.id {
            Some(id) if Provider::find(id).is_none() => id.clone(),
            Some(_) if self.is_at_catalog_address() || self.base_url.is_empty() => self.row.name.into(),
            Some(_) => format!("{} at {}", self.row.name, mask_url(&self.base_url)),
            None => mask_url(&self.base_url),
        }
    }

    fn is_at_catalog_address(&self) -> bool {
        self.row.is_at(&self.base_url)
    }

    pub fn target(&self) -> Target<'_> {
        Target {
            provider: self.id.as_deref(),
            base_url: &self.base_url,
            key_variables: self.row.key_variables,
            in_catalog: self.id.as_deref().and_then(Provider::find).is_some(),
            // A key that is saved while a variable points elsewhere is still the vendor's.
            at_catalog_address: self.is_at_catalog_address() || self.gateway_variable.is_some(),
        }
    }

    /// Whether a request without a key is sure to be a mistake.
    pub fn lacks_key(&self, config: &Config) -> bool {
        let own = self.id.as_ref().and_then(|id| config.settings.providers.get(id));
        let declared_open = own.is_some_and(|own| own.api_key_env.is_none() && own.api_key.is_none())
            && self.row == Provider::CUSTOM;
        let may_be_open = self.row.local || is_loopback(&self.base_url) || declared_open;
        self.key.is_none() && self.key_source.is_none() && (self.is_subscription() || !may_be_open)
    }

    pub fn missing_key(&self) -> Error {
        let title = self.title();
        if let Some(variable) = self.row.address_variable().filter(|_| self.base_url.is_empty()) {
            return Error::NoKey(format!("{title} has no address yet. Set {variable}, or `base_url`."));
        }
        if self.is_subscription() {
            return Error::NoKey(format!(
                "You are not signed in to {title}. Run `nur auth login --provider chatgpt`, or run `nur` and use /login."
            ));
        }
        if let Some(variable) = self.gateway_variable {
            let paired = Provider::find(self.id()).and_then(|row| row.key_variables.first());
            let set_key = paired.map(|name| format!("Set {name}, or ")).unwrap_or("Either ".into());
            return Error::NoKey(format!(
                "{variable} points at {}, which gets no saved key. {set_key}put the address in `base_url`, or unset {variable}.",
                mask_url(&self.base_url)
            ));
        }
        let own_variable = self.row.key_variables.first().filter(|_| self.is_at_catalog_address());
        Error::NoKey(format!(
            "There is no API key for {title}. Do one of these:\n  \
             - save one with `nur auth login{}`, or run `nur` and use /login\n  \
             - set {}NUR_API_KEY\n  \
             - use a server that needs none: set NUR_BASE_URL to a local one, or describe one in `[providers]`",
            self.id
                .as_ref()
                .filter(|_| own_variable.is_some())
                .map(|id| format!(" --provider {id}"))
                .unwrap_or_default(),
            own_variable.map(|name| format!("{name} or ")).unwrap_or_default(),
        ))
    }
}

fn wire(api: Api) -> Wire {
    match api {
        Api::Responses => Wire::Responses,
        Api::Chat => Wire::Chat,
        Api::Messages => Wire::Messages,
    }
}
