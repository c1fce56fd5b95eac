//! From a URL to a connection that has been cleared.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use nur_address::Scope;
use nur_model::{Effect, Host, ToolError};
use nur_process::Environment;
use tokio::{net::lookup_host, time::timeout};
use url::{Host as Name, Url};

use crate::Result;

const LOOKUP_TIME: Duration = Duration::from_secs(10);

/// The way out of this machine: direct, or through the user's proxy.
#[derive(Clone)]
pub struct Network(Arc<Matcher>);

#[derive(Clone)]
pub(crate) enum Route {
    Direct(Vec<SocketAddr>),
    Proxy(Intercept),
}

impl Network {
    /// Reads the usual proxy variables.
    pub fn new(environment: &Environment) -> Self {
        let var = |name: &str| {
            let value = environment.get(name).or(environment.get(name.to_uppercase()));
            value.unwrap_or_default().to_string_lossy().into_owned()
        };
        let proxies = Matcher::builder().all(var("all_proxy")).no(var("no_proxy"));
        Self(Arc::new(proxies.http(var("http_proxy")).https(var("https_proxy")).build_lossy()))
    }

    /// Clears a URL, and then each private address that its name leads to.
    pub(crate) async fn clear(&self, url: &Url, host: &dyn Host) -> Result<Route> {
        host.permit(contact(url)).await?;
        let (name, port) = endpoint(url);
        if let Some(addresses) = known_addresses(url) {
            return Ok(self.route(url, addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect()));
        }
        let found = timeout(LOOKUP_TIME, lookup_host((name.as_str(), port))).await;
        let addresses: Vec<_> = found.into_iter().flatten().flatten().collect();
        for address in addresses.iter().filter(|address| Scope::of(address.ip()).is_private()) {
            let mut by_address = url.clone();
            let _ = by_address.set_ip_host(address.ip().to_canonical());
            let refused =
                |error: ToolError| error.with_context(&format!("{name} leads to {}.", address.ip()));
            host.permit(contact(&by_address)).await.map_err(refused)?;
        }
        // Behind a proxy, it is usual that only the proxy can look names up.
        match self.route(url, addresses) {
            Route::Direct(none) if none.is_empty() => {
                Err(ToolError::Failed(format!("The name {name} could not be resolved. Check its spelling.")))
            }
            route => Ok(route),
        }
    }

    /// The user's proxy for a URL. This machine is always reached directly.
    pub(crate) fn proxy(&self, url: &Url) -> Option<Intercept> {
        let uri: http::Uri = url.origin().ascii_serialization().parse().ok()?;
        let is_here = url.host_str().map(Scope::of_host) == Some(Scope::Local);
        self.0.intercept(&uri).filter(|_| !is_here)
    }

    fn route(&self, url: &Url, addresses: Vec<SocketAddr>) -> Route {
        self.proxy(url).map_or(Route::Direct(addresses), Route::Proxy)
    }
}

impl Route {
    /// A client that can reach the URL by this route alone. With no address, it looks the name up.
    pub(crate) fn client(&self, url: &Url) -> reqwest::Result<reqwest::Client> {
        let builder = nur_http::builder().no_proxy();
        match self {
            Self::Direct(addresses) if addresses.is_empty() => builder,
            Self::Direct(addresses) => {
                builder.resolve_to_addrs(url.host_str().unwrap_or_default(), addresses)
            }
            Self::Proxy(via) => {
                let proxy = reqwest::Proxy::all(via.uri().to_string())?;
                builder.proxy(
                    via.basic_auth().cloned().into_iter().fold(proxy, reqwest::Proxy::custom_http_auth),
                )
            }
        }
        .build()
    }
}

/// Reads a URL as people type it. With no scheme it is HTTPS, or HTTP for a private address.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_port = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    let parsed = match Url::parse(text) {
        Ok(url) if !is_port(&text[text.find(':').map_or(0, |colon| colon + 1)..]) => Ok(url),
        Err(error) if text.contains("://") => Err(error),
        _ if text.starts_with(['/', '.']) => Err(url::ParseError::RelativeUrlWithoutBase),
        _ => Url::parse(&format!("http://{text}")).and_then(|url| {
            if names_private_address(&url) { Ok(url) } else { format!("https://{text}").parse() }
        }),
    };
    parsed.map_err(|error| {
        ToolError::Invalid(format!("{text:?} is not a URL ({error}). Give one like https://host/path."))
    })
}

pub(crate) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub(crate) fn contact(url: &Url) -> Effect {
    Effect::Fetch { url: url.to_string(), private: names_private_address(url) }
}

/// The host, without brackets, and the port.
pub(crate) fn endpoint(url: &Url) -> (String, u16) {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    (host.into(), url.port_or_known_default().unwrap_or_default())
}

pub(crate) fn unreachable(url: &Url, error: &reqwest::Error) -> ToolError {
    let (host, port) = endpoint(url);
    let cause = nur_http::root_cause(error);
    ToolError::Failed(format!(
        "Could not reach {host}:{port}: {cause}. Check the address, or try again later."
    ))
}

fn names_private_address(url: &Url) -> bool {
    url.host_str().is_some_and(|host| Scope::of_host(host).is_private())
}

/// What a URL leads to without a lookup. A resolver has no say about `localhost` (RFC 6761).
fn known_addresses(url: &Url) -> Option<Vec<IpAddr>> {
    match url.host()? {
        Name::Ipv4(ip) => Some(vec![ip.into()]),
        Name::Ipv6(ip) => Some(vec![ip.into()]),
        Name::Domain(name) => Scope::of_host(name)
            .is_local()
            .then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_address_is_known_however_it_is_spelled() {
        let private = "localhost APP.localhost. 127.1 0x7f000001 2130706433 0 10.1.2.3 172.16.0.1 192.168.0.1 \
            169.254.0.9 100.64.0.1 [::1] [::] [::ffff:10.0.0.1] [64:ff9b::a00:1] [fd00::1] [fe80::1]";
        let public =
            "example.test localhost.example.test 203.0.113.9 172.32.0.1 [2001:db8::1] [::ffff:203.0.113.9]";
        for (hosts, expected) in [(private, true), (public, false)] {
            for host in hosts.split_whitespace() {
                assert_eq!(names_private_address(&parse_url(host).unwrap()), expected, "{host}");
            }
        }
    }

    #[test]
    fn a_url_is_read_as_people_type_it() {
        for (typed, expected) in [
            (" HTTP://Example.test/A \n", Some("http://example.test/A")),
            ("example.test/a", Some("https://example.test/a")),
            ("example.test:8443", Some("https://example.test:8443/")),
            ("localhost:3000/a", Some("http://localhost:3000/a")),
            ("127.0.0.1:3000", Some("http://127.0.0.1:3000/")),
            ("javascript:go()", Some("javascript:go()")),
            ("/srv/page.html", None),
            ("http://", None),
            ("", None),
        ] {
            assert_eq!(parse_url(typed).ok().as_ref().map(Url::as_str), expected, "{typed}");
        }
    }
}
