//! The web tools, with the session's settings.

use std::path::PathBuf;

use nur_config::{Config, SearchBackend};
use nur_process::{Environment, Supervisor};
use nur_settings::LiveSettings;
use nur_web::{Browser, BrowserOptions, Network, SearchOptions, Service, WebFetch, WebSearch, find_browser};

use crate::entry::Entry;

/// The web tools of one conversation. An open page holds the answers that the person gave about its
/// hosts, so it must not outlast the conversation.
pub struct WebTools {
    pub browser: Browser,
    pub entries: Vec<Entry>,
}

impl WebTools {
    pub fn new(settings: &LiveSettings, children: &Supervisor, session_id: &str) -> Self {
        let browser = browser(settings.clone(), children.clone(), session_id.into());
        let for_fetch = settings.clone();
        let for_search = settings.clone();
        let entries = vec![
            Entry::new("web_fetch", WebFetch::new(move || Ok(network(&for_fetch.current().config)))),
            Entry::new(
                "web_search",
                WebSearch::new(move || Ok(search_options(&for_search.current().config))),
            ),
            Entry::new("browser", browser.clone()),
        ];
        Self { browser, entries }
    }
}

fn browser(settings: LiveSettings, children: Supervisor, session_id: String) -> Browser {
    Browser::new(move || {
        let config = &settings.current().config;
        Ok(BrowserOptions {
            attach: config.settings.browser.attach.clone(),
            executable: browser_executable(config),
            headless: config.settings.browser.headless,
            supervisor: children.clone(),
            environment: settings.child_environment(&session_id),
        })
    })
}

fn network(config: &Config) -> Network {
    Network::new(&Environment::default().with(config.env.iter()))
}

pub fn search_options(config: &Config) -> SearchOptions {
    let wanted = &config.settings.web_search;
    let service = match wanted.backend {
        Some(SearchBackend::Brave) => Service::Brave,
        Some(SearchBackend::Tavily) => Service::Tavily,
        Some(SearchBackend::Searxng) => Service::SearXNG,
        None if wanted.url.is_some() => Service::SearXNG,
        Some(SearchBackend::DuckDuckGo) | None => Service::DuckDuckGo,
    };
    let key = wanted.api_key.as_ref().map(|key| key.expose().into());
    SearchOptions { service, url: wanted.url.clone(), key, network: network(config) }
}

pub fn browser_executable(config: &Config) -> Option<PathBuf> {
    let path = config.env.get("PATH");
    let Some(named) = &config.settings.browser.executable else {
        return find_browser(path.map(AsRef::as_ref), config.env.home(), config.root.as_deref());
    };
    // A bare name is left for `PATH` to find.
    which::which_in(nur_fs::absolute(named, "", config.env.home()), path, &config.cwd).ok()
}
