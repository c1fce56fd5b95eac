//! The web tools, with the session's settings.

use std::{path::PathBuf, sync::Weak};

use nur_config::{Config, SearchBackend};
use nur_process::Environment;
use nur_providers::Finding;
use nur_web::{
    Browser, BrowserOptions, HOW_TO_INSTALL, Network, SearchOptions, Service, WebFetch, WebSearch,
    find_browser,
};

use crate::session::{Session, upgrade};

pub(crate) fn fetch(session: Weak<Session>) -> WebFetch {
    WebFetch::new(move || Ok(network(&upgrade(&session)?.config())))
}

pub(crate) fn search(session: Weak<Session>) -> WebSearch {
    WebSearch::new(move || Ok(search_options(&upgrade(&session)?.config())))
}

pub(crate) fn browser(session: Weak<Session>) -> Browser {
    Browser::new(move || {
        let session = upgrade(&session)?;
        let config = session.config();
        Ok(BrowserOptions {
            attach: config.settings.browser.attach.clone(),
            executable: executable(&config),
            headless: config.settings.browser.headless,
            supervisor: session.children.clone(),
            environment: session.child_environment(),
        })
    })
}

/// What `nur doctor` says. Nothing is started or contacted.
pub(crate) fn findings(config: &Config) -> [Finding; 2] {
    let options = search_options(config);
    let search = match options.missing_setting() {
        Some(key) => {
            let observed = format!("{:?} lacks web_search.{key}", options.service);
            Finding::advice("web search", observed, format!("Run `nur config set web_search.{key} VALUE`."))
        }
        None => Finding::good("web search", format!("{:?}", options.service)),
    };
    let browser = match (&config.settings.browser.attach, executable(config)) {
        (Some(address), _) => Finding::good("browser", format!("attaches to {address}")),
        (None, Some(program)) => Finding::good("browser", program.display().to_string()),
        (None, None) => {
            Finding::advice("browser", "none was found, so the browser tool cannot run", HOW_TO_INSTALL)
        }
    };
    [search, browser]
}

fn network(config: &Config) -> Network {
    Network::new(&Environment::default().with(config.env.iter()))
}

fn search_options(config: &Config) -> SearchOptions {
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

fn executable(config: &Config) -> Option<PathBuf> {
    let (path, home) = (config.env.get("PATH"), config.env.home());
    let Some(named) = &config.settings.browser.executable else {
        return find_browser(path.map(AsRef::as_ref), home, config.root.as_deref());
    };
    let in_home = named.strip_prefix("~/").and_then(|rest| Some(home?.join(rest)));
    which::which_in(in_home.unwrap_or(named.into()), path, &config.cwd).ok()
}
