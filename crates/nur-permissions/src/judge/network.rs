use nur_address::Scope;
use nur_registry::Target;
use nur_rule::HostGroup;
use url::Url;

use super::{Judge, quote};
use crate::{Action, Decision, glob::Glob, policy::Entry};

/// A host and port, in the one spelling that `net:` rules are matched against.
struct Address {
    host: String,
    port: u16,
    is_private: bool,
}

impl Address {
    fn new(host: &str, port: u16) -> Self {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
        let scope = Scope::of_host(&host);
        Self {
            host: if scope.is_local() { "localhost".into() } else { host },
            port,
            is_private: scope.is_private(),
        }
    }

    /// On this machine a port is a service of its own, so it is part of the name.
    fn name(&self) -> String {
        if self.host == "localhost" { format!("localhost:{}", self.port) } else { self.host.clone() }
    }

    /// The rule to offer. A registry seldom works without the other hosts of its group.
    fn rule(&self) -> String {
        match HostGroup::of_host(&self.host) {
            Some(group) => format!("net:@{}", group.name),
            None => format!("net:{}", self.name()),
        }
    }

    fn is_covered_by(&self, entry: &Entry) -> bool {
        let matches = |pattern: &str| {
            if let Some(name) = pattern.strip_prefix('@') {
                return HostGroup::of_host(&self.host).is_some_and(|group| group.is_named(name));
            }
            let pattern =
                pattern.to_lowercase().replace("127.0.0.1", "localhost").replace("[::1]", "localhost");
            let glob = Glob::new(&pattern);
            glob.matches(&self.host) || glob.matches(&format!("{}:{}", self.host, self.port))
        };
        let is_spared = entry.spares_localhost && self.host == "localhost";
        !is_spared && entry.rule.is_named("net") && entry.rule.pattern().is_none_or(matches)
    }
}

impl Action {
    /// The port, if this fetches from this machine.
    pub fn local_port(&self) -> Option<u16> {
        let Self::Fetch { url, .. } = self else { return None };
        let url = Url::parse(url).ok()?;
        let address = Address::new(url.host_str()?, url.port_or_known_default()?);
        (address.host == "localhost").then_some(address.port)
    }
}

impl Judge<'_> {
    pub(super) fn connect(&mut self, host: &str, port: u16) {
        let address = Address::new(host, port);
        let name = address.name();
        self.guard(&name, |entry| address.is_covered_by(entry));
        if !self.allow(&name, |entry| address.is_covered_by(entry)) {
            let fact = format!("a command connects to {}", quote(&name));
            self.by_mode(self.policy.open_network, fact, Some(address.rule()));
        }
    }

    pub(super) fn fetch(&mut self, text: &str, resolved_private: bool) {
        let parsed = Url::parse(text.trim()).ok().filter(Url::has_host);
        let Some(mut url) = parsed else {
            return self.find(Decision::Deny, format!("{} is not a URL with a host", quote(text)), None);
        };
        // `https://docs.rs@evil.example/` must not pass for `https://docs.rs*`.
        let _ = (url.set_username(""), url.set_password(None));
        let address =
            Address::new(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
        let tool = self.call.tool;
        let name = address.name();
        let covers = |entry: &Entry| {
            let spellings = [url.as_str(), url.as_str().trim_end_matches('/'), &address.host];
            let matches = |pattern| spellings.iter().any(|spelling| Glob::new(pattern).matches(spelling));
            address.is_covered_by(entry)
                || (entry.rule.is_for(tool) && entry.rule.pattern().is_none_or(matches))
        };
        self.guard(text, covers);
        // A bare `browser` is what approving a click saves, so it must not open every host.
        let acts_on_pages = nur_registry::find(tool).is_some_and(|tool| tool.target == Target::Page);
        let covers = |entry: &Entry| {
            covers(entry) && (!acts_on_pages || entry.rule.pattern().is_some() || !entry.rule.is_named(tool))
        };
        let offer = Some(address.rule());
        if resolved_private || address.is_private {
            let names_a_host = |pattern: &str| {
                pattern.rsplit("://").next().is_some_and(|rest| rest.contains(char::is_alphanumeric))
            };
            if !self.allow(text, |entry| covers(entry) && entry.rule.pattern().is_some_and(names_a_host)) {
                self.always_ask(format!("{} is a private address", quote(&name)), offer);
            }
        } else if !self.allow(text, covers) {
            let runs = self.mode().is_auto() && self.policy.open_network;
            self.by_mode(runs, format!("it contacts {}", quote(&name)), offer);
        }
    }
}
