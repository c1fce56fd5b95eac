//! From a URL to its provider, and from the vendors' own variables to a URL.

use nur_address::Scope;
use url::Url;

use super::{PROVIDERS, Provider};
use crate::wire::Wire;

const MINIMAX_CHAT: &str = "https://api.minimax.io/v1";
/// Further addresses of rows, and the wire that each speaks.
const ALIASES: [(&str, &str, Wire); 3] = [
    ("https://api.together.xyz/v1", "together", Wire::Chat),
    (MINIMAX_CHAT, "minimax", Wire::Chat),
    ("https://api.minimaxi.com/v1", "minimax", Wire::Chat),
];
const AZURE_DOMAINS: [&str; 3] = [".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com"];
const OLLAMA_PORT: u16 = 11434;

/// Where a row's address comes from, as the vendor's own SDK has it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Source {
    Fixed,
    Variable(&'static str),
    OllamaHost,
    /// With the path of one of its two APIs.
    Bedrock(&'static str),
    Foundry,
    Vertex,
}

/// A base URL that the environment gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub url: String,
    /// The variable that holds it, unless it was put together from a region or a resource's name.
    pub variable: Option<&'static str>,
}

/// Whether a URL names this machine.
pub fn is_loopback(url: &str) -> bool {
    Url::parse(url.trim()).is_ok_and(|url| url.host_str().map(Scope::of_host) == Some(Scope::Local))
}

/// A test of whether a URL is this one, in any spelling.
fn same_as(url: &str) -> impl Fn(&str) -> bool + use<> {
    fn stem(url: &str) -> &str {
        url.trim().trim_end_matches('/').trim_end_matches("/v1")
    }
    let by_name = stem(&url.to_lowercase()).replace("//127.0.0.1:", "//localhost:");
    let spellings = [by_name.replace("//localhost:", "//127.0.0.1:"), by_name];
    move |other| !other.is_empty() && spellings.iter().any(|own| own.eq_ignore_ascii_case(stem(other)))
}

impl Provider {
    /// The row that has this base URL, however its end and the loopback host are spelled.
    pub fn at(base_url: &str) -> Option<&'static Self> {
        let is_same = same_as(base_url);
        let alias = ALIASES.iter().find(|(url, ..)| is_same(url)).map(|(_, id, _)| *id);
        match alias.or_else(|| cloud_at(base_url)) {
            Some(id) => Self::find(id),
            None => PROVIDERS.iter().find(|row| is_same(row.base_url)),
        }
    }

    /// Whether the vendor itself is at this URL, and no gateway.
    pub fn is_at(&self, base_url: &str) -> bool {
        same_as(base_url)(self.base_url)
            || Self::at(base_url).is_some_and(|row| row.vendor() == self.vendor())
    }

    /// The wire that this provider speaks at a URL.
    pub fn wire_at(&self, base_url: &str) -> Wire {
        let alias = ALIASES.iter().find(|(url, id, _)| *id == self.id && same_as(base_url)(url));
        alias.map_or(self.wire, |(.., wire)| *wire)
    }

    /// This provider's own base URL for a wire.
    pub fn base_url_for(&self, wire: Wire) -> &'static str {
        if self.id == "minimax" && wire != self.wire { MINIMAX_CHAT } else { self.base_url }
    }

    /// The variable that a row with no address of its own needs most.
    pub fn address_variable(&self) -> Option<&'static str> {
        match self.source {
            Source::Fixed => None,
            Source::Variable(name) => Some(name),
            Source::OllamaHost => Some("OLLAMA_HOST"),
            Source::Bedrock(_) => Some("AWS_REGION"),
            Source::Foundry => Some("ANTHROPIC_FOUNDRY_RESOURCE"),
            Source::Vertex => Some("ANTHROPIC_VERTEX_PROJECT_ID"),
        }
    }

    /// The address that the vendor's own variables give, if they are set.
    pub fn address<'a>(&self, variable: impl Fn(&str) -> Option<&'a str>) -> Option<Address> {
        let value = |name: &str| variable(name).map(str::trim).filter(|value| !value.is_empty());
        let whole = |name| value(name).map(|url| Address { url: url.into(), variable: Some(name) });
        let label = |names: &[&str]| names.iter().find_map(|name| value(name)).filter(|text| is_label(text));
        let assembled = |url| Address { url, variable: None };
        match self.source {
            Source::Fixed => None,
            Source::Variable(name) => whole(name),
            Source::OllamaHost => {
                whole("OLLAMA_HOST").map(|host| Address { url: ollama_url(&host.url), ..host })
            }
            Source::Bedrock(api) => label(&["AWS_REGION", "AWS_DEFAULT_REGION"])
                .map(|region| assembled(format!("https://bedrock-mantle.{region}.api.aws/{api}/v1"))),
            Source::Foundry => whole("ANTHROPIC_FOUNDRY_BASE_URL").or_else(|| {
                let resource = label(&["ANTHROPIC_FOUNDRY_RESOURCE"])?;
                Some(assembled(format!("https://{resource}.services.ai.azure.com/anthropic/v1")))
            }),
            Source::Vertex => {
                let project = value("ANTHROPIC_VERTEX_PROJECT_ID").or(value("GOOGLE_CLOUD_PROJECT"))?;
                let region = label(&["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"]).unwrap_or("global");
                let root =
                    whole("ANTHROPIC_VERTEX_BASE_URL").unwrap_or_else(|| assembled(vertex_root(region)));
                let url = format!("{}/projects/{project}/locations/{region}", root.url.trim_end_matches('/'));
                Some(Address { url, ..root })
            }
        }
    }
}

/// The clouds give each customer or region a host of its own.
fn cloud_at(base_url: &str) -> Option<&'static str> {
    let url = Url::parse(base_url.trim()).ok()?;
    let host = url.host_str()?;
    let is_anthropic = url.path().starts_with("/anthropic");
    if AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain)) {
        let path = url.path().trim_end_matches('/');
        let is_openai = path.is_empty() || path.starts_with("/openai") || host.ends_with(AZURE_DOMAINS[0]);
        return if is_anthropic { Some("foundry") } else { is_openai.then_some("azure") };
    }
    if host.starts_with("bedrock-mantle.") && host.ends_with(".api.aws") {
        return if is_anthropic {
            Some("bedrock")
        } else {
            url.path().starts_with("/openai").then_some("bedrock-openai")
        };
    }
    let is_vertex = host.contains("aiplatform.") && host.ends_with(".googleapis.com");
    (is_vertex && !url.path().contains("/endpoints/")).then_some("vertex")
}

/// Whether it can be one part of a host's name.
fn is_label(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn vertex_root(region: &str) -> String {
    match region {
        "global" => "https://aiplatform.googleapis.com/v1".into(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
        _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
    }
}

/// The variable is also what the server listens on, so it may lack a scheme, a host or a port.
fn ollama_url(value: &str) -> String {
    let value = value.trim_matches(['"', '\'']).trim_end_matches('/');
    let url = if value.contains("://") {
        value.to_owned()
    } else {
        let (authority, path) = value.split_at(value.find('/').unwrap_or(value.len()));
        let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        match authority.parse::<std::net::Ipv6Addr>() {
            Ok(address) => format!("http://[{address}]:{OLLAMA_PORT}{path}"),
            Err(_) if has_port => format!("http://{value}"),
            Err(_) => format!("http://{authority}:{OLLAMA_PORT}{path}"),
        }
    };
    let url =
        url.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]").replace("//:", "//127.0.0.1:");
    format!("{}/v1", url.trim_end_matches("/v1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_finds_its_row() {
        for (url, id) in [
            ("https://api.meta.ai/v1", Some("nur")),
            (" HTTPS://api.anthropic.com/ ", Some("anthropic")),
            ("https://api.openai.com/v1", Some("openai")),
            ("https://api.deepseek.com/v1", Some("deepseek")),
            ("http://127.0.0.1:11434/v1/", Some("ollama")),
            ("https://api.together.xyz/v1", Some("together")),
            ("https://api.together.ai/v1", Some("together")),
            ("https://api.minimax.io/anthropic", Some("minimax")),
            ("https://mine.openai.azure.com/openai/v1", Some("azure")),
            ("https://mine.cognitiveservices.azure.com/", Some("azure")),
            ("https://mine.services.ai.azure.com/openai/v1", Some("azure")),
            ("https://mine.services.ai.azure.com/anthropic", Some("foundry")),
            ("https://mine.services.ai.azure.com/models", None),
            ("https://bedrock-mantle.us-east-1.api.aws/anthropic", Some("bedrock")),
            ("https://bedrock-mantle.us-east-1.api.aws/openai/v1", Some("bedrock-openai")),
            ("https://aiplatform.googleapis.com/v1/projects/p/locations/global", Some("vertex")),
            ("https://aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi", None),
            ("https://api.openai.com.example.com/v1", None),
            ("https://example.com/x.openai.azure.com", None),
            ("", None),
        ] {
            assert_eq!(Provider::at(url).map(|row| row.id), id, "{url}");
        }
    }

    #[test]
    fn the_vendors_variables_give_an_address() {
        let vertex = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5";
        for (id, variables, expected) in [
            ("openai", &[("OPENAI_BASE_URL", " ")][..], None),
            ("ollama", &[("OLLAMA_HOST", "0.0.0.0")], Some("http://127.0.0.1:11434/v1")),
            ("ollama", &[("OLLAMA_HOST", ":9")], Some("http://127.0.0.1:9/v1")),
            ("ollama", &[("OLLAMA_HOST", "[::]:9")], Some("http://[::1]:9/v1")),
            ("ollama", &[("OLLAMA_HOST", "::1")], Some("http://[::1]:11434/v1")),
            ("ollama", &[("OLLAMA_HOST", "box/llm")], Some("http://box:11434/llm/v1")),
            ("ollama", &[("OLLAMA_HOST", "https://box/v1/")], Some("https://box/v1")),
            (
                "bedrock",
                &[("AWS_REGION", "eu-west-1")],
                Some("https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1"),
            ),
            ("bedrock", &[("AWS_REGION", "example.com/")], None),
            (
                "foundry",
                &[("ANTHROPIC_FOUNDRY_RESOURCE", "r")],
                Some("https://r.services.ai.azure.com/anthropic/v1"),
            ),
            ("vertex", &[("GOOGLE_CLOUD_PROJECT", "p"), ("CLOUD_ML_REGION", "us-east5")], Some(vertex)),
        ] {
            let variable =
                |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
            let address = Provider::find(id).unwrap().address(variable);
            assert_eq!(address.as_ref().map(|address| address.url.as_str()), expected, "{variables:?}");
        }
    }
}
