//! Where requests go, and with which key: the settings, read against the catalog.

use nur_config::{Api, ApiKey, Config, Origin, Target, mask_url};
use nur_providers::{PROVIDERS, Provider, Wire, is_loopback};

use crate::error::Error;

/// The provider that a key or an address belongs to when nothing else is said.
pub fn default_provider() -> &'static Provider {
    &PROVIDERS[0]
}

#[derive(Clone, PartialEq)]
pub struct Destination {
    pub row: &'static Provider,
    /// `None` for an address that belongs to no provider.
    id: Option<String>,
    pub base_url: String,
    pub wire: Wire,
    pub key: Option<ApiKey>,
    /// What to use when `model` is unset.
    pub default_model: Option<String>,
    pub headers: Vec<(String, String)>,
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
        Self::new(config, named.or(at_url.map(|row| row.id)).or(default), settings.base_url.as_deref())
    }

    /// One endpoint where the settings decide. Otherwise those with a saved key, or failing that,
    /// those with a key in the environment.
    pub fn candidates(config: &Config) -> Result<Vec<Self>, Error> {
        if Self::is_named(config) {
            return Ok(vec![Self::named_or_default(config)?]);
        }
        let saved = config.saved_keys()?;
        let is_saved =
            |id: &str| saved.iter().any(|key| key.name == id || (key.name == "meta" && id == "nur"));
        let has_key = |id: &str| {
            let own = config.settings.providers.get(id);
            let variable = own.and_then(|own| config.env.get(own.api_key_env.as_ref()?));
            let in_catalog = Provider::find(id).and_then(|row| config.env.first(row.key_variables));
            own.is_some_and(|own| own.api_key.is_some()) || variable.is_some() || in_catalog.is_some()
        };
        let ids = provider_ids(config);
        let any_saved = ids.iter().any(|id| is_saved(id));
        let chosen = ids.into_iter().filter(|id| if any_saved { is_saved(id) } else { has_key(id) });
        chosen.map(|id| Self::new(config, Some(id), None)).collect()
    }

    /// A key that names no provider is the default one's.
    pub fn is_named(config: &Config) -> bool {
        let settings = &config.settings;
        let has_key = settings.api_key.is_some() || config.env.get("NUR_API_KEY").is_some();
        settings.provider.is_some() || settings.base_url.is_some() || has_key
    }

    fn new(config: &Config, id: Option<&str>, base_url: Option<&str>) -> Result<Self, Error> {
        let own = id.and_then(|id| config.settings.providers.get(id)).cloned().unwrap_or_default();
        let base_url = base_url.or(own.base_url.as_deref());
        let row = match (id.and_then(Provider::find), base_url) {
            (Some(row), _) => row,
            (None, Some(url)) => Provider::at(url).unwrap_or(Provider::CUSTOM),
            (None, None) => return Err(unknown_provider(config, id.unwrap_or_default())),
        };
        let api = config.settings.api.or(own.api);
        let mut destination = Self {
            row,
            id: id.map(String::from),
            base_url: base_url.unwrap_or(row.base_url).into(),
            wire: api.map_or(row.wire, wire),
            key: None,
            default_model: own.model.or(row.default_model.map(String::from)),
            headers: own.headers.into_iter().collect(),
        };
        destination.key = config.key_for(&destination.target())?;
        Ok(destination)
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

    /// What a person would call it.
    pub fn title(&self) -> String {
        match &self.id {
            Some(id) if Provider::find(id).is_none() => id.clone(),
            Some(_) if self.is_at_catalog_address() => self.row.name.into(),
            Some(_) => format!("{} at {}", self.row.name, mask_url(&self.base_url)),
            None => mask_url(&self.base_url),
        }
    }

    fn is_at_catalog_address(&self) -> bool {
        Provider::at(&self.base_url).is_some_and(|row| row.vendor() == self.row.vendor())
    }

    pub fn target(&self) -> Target<'_> {
        Target {
            provider: self.id.as_deref(),
            base_url: &self.base_url,
            key_variables: self.row.key_variables,
            in_catalog: self.id.as_deref().and_then(Provider::find).is_some(),
            at_catalog_address: self.is_at_catalog_address(),
        }
    }

    /// Whether a request without a key is sure to be a mistake.
    pub fn lacks_key(&self, config: &Config) -> bool {
        let own = self.id.as_ref().and_then(|id| config.settings.providers.get(id));
        let declared_open = own.is_some_and(|own| own.api_key_env.is_none() && own.api_key.is_none())
            && self.row == Provider::CUSTOM;
        self.key.is_none() && !self.row.local && !is_loopback(&self.base_url) && !declared_open
    }

    pub fn missing_key(&self) -> Error {
        let own_variable = self.row.key_variables.first().filter(|_| self.is_at_catalog_address());
        Error::NoKey(format!(
            "There is no API key for {}. Do one of these:\n  \
             - save one with `nur auth login{}`, or run `nur` and use /login\n  \
             - set {}NUR_API_KEY\n  \
             - use a server that needs none: set NUR_BASE_URL to a local one, or describe one in `[providers]`",
            self.title(),
            self.id
                .as_ref()
                .filter(|_| own_variable.is_some())
                .map(|id| format!(" --provider {id}"))
                .unwrap_or_default(),
            own_variable.map(|name| format!("{name} or ")).unwrap_or_default(),
        ))
    }
}

/// The catalog's ids with each service once, then the user's own.
pub fn provider_ids(config: &Config) -> Vec<&str> {
    let own = config.settings.providers.keys().map(String::as_str).filter(|id| Provider::find(id).is_none());
    PROVIDERS.iter().map(|row| row.id).filter(|id| *id != default_provider().vendor()).chain(own).collect()
}

fn unknown_provider(config: &Config, id: &str) -> Error {
    let ids = provider_ids(config);
    let near = ids
        .iter()
        .filter(|known| strsim::damerau_levenshtein(known, id) <= 2)
        .min_by_key(|known| strsim::damerau_levenshtein(known, id));
    let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_else(|| ".".into());
    Error::UnknownProvider(format!(
        "{}: `provider` names `{id}`, which has no `base_url`{hint} The known ones are {}.",
        config.origin("provider"),
        ids.join(", ")
    ))
}

fn wire(api: Api) -> Wire {
    match api {
        Api::Responses => Wire::Responses,
        Api::Chat => Wire::Chat,
        Api::Messages => Wire::Messages,
    }
}
