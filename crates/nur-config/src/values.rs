//! The smaller values that settings hold.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use nur_rule::PathGlob;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Api, Origin,
    redact::MASK,
    schema::{Field, FromItem, Item, Record, Shape},
};

/// A key. It prints and serialises as stars, so only [`expose`](Self::expose) gives it away.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.trim_start_matches('\u{feff}').trim().into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(MASK)
    }
}

/// A permission rule, or a command, with where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub text: String,
    pub origin: Origin,
    /// For a rule on paths from Claude Code's files, what its pattern covers.
    pub path_glob: Option<PathGlob>,
}

impl FromItem for Rule {
    fn from_item(item: Item<'_>) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Plain(String),
            Anchored { text: String, base: PathBuf, glob: String },
        }
        let origin = item.origin.clone();
        Ok(match Written::deserialize(item.value)? {
            Written::Plain(text) => Self { text, origin, path_glob: None },
            Written::Anchored { text, base, glob } => {
                Self { text, origin, path_glob: Some(PathGlob { base, glob }) }
            }
        })
    }
}

/// What `auto_lint` or `auto_test` runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub enum Check {
    Off,
    /// The project's own command.
    Detect,
    Command(String),
}

impl From<Value> for Check {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(true) => Self::Detect,
            Value::String(command) => Self::Command(command),
            _ => Self::Off,
        }
    }
}

impl From<Check> for Value {
    fn from(check: Check) -> Self {
        match check {
            Check::Off => false.into(),
            Check::Detect => true.into(),
            Check::Command(command) => command.into(),
        }
    }
}

/// `[providers.ID]`. What is unset comes from the catalog's row with that id.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub base_url: Option<String>,
    pub api: Option<Api>,
    pub model: Option<String>,
    pub api_key: Option<Secret>,
    pub api_key_env: Option<String>,
    pub api_key_command: Option<String>,
    pub sign_in_url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Map<String, Value>,
    pub max_output_tokens: Option<u64>,
    pub websocket: Option<bool>,
    pub gzip: Option<bool>,
}

impl Provider {
    pub(crate) const SHAPE: Shape = Shape::Record(&Record::new(&[
        Field::new("base_url", Shape::Url, "The API's base URL."),
        Field::new("api", Shape::Choice(Api::NAMES), "The wire API."),
        Field::new("model", Shape::Text, "The model to use when `model` is unset."),
        Field::new("api_key", Shape::Template, "This provider's key."),
        Field::new("api_key_env", Shape::Text, "The variable that holds this provider's key.")
            .or(&["env_key", "key_env"]),
        Field::new(
            "api_key_command",
            Shape::Text,
            "A shell command that prints the key. It runs again when the key is rejected.",
        ),
        Field::new("sign_in_url", Shape::Url, "A site that stands in for ChatGPT's or OpenRouter's sign-in."),
        Field::new("headers", Shape::Map(&Shape::Template), "More headers for each request."),
        Field::new("body", Shape::Table, "More fields for each request, merged over nur's own."),
        Field::new("max_output_tokens", Shape::Integer(1, 2_000_000), "This provider's limit on a reply."),
        Field::new(
            "websocket",
            Shape::Bool,
            "Whether the Responses API's WebSocket mode is tried. Unset, it is where the vendor documents it.",
        ),
        Field::new(
            "gzip",
            Shape::Bool,
            "Whether requests are compressed. Unset, they are where the vendor documents it.",
        ),
    ]));
}

/// One `[[fallback]]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Fallback {
    pub model: String,
    pub provider: Option<String>,
}

impl Fallback {
    pub(crate) const SHAPE: Shape = Shape::Record(&Record {
        verify: |fields| if fields.contains_key("model") { Ok(()) } else { Err("needs a `model`".into()) },
        // A misspelt `provider` would send the model's name to the wrong one.
        guard: true,
        fields: &[
            Field::new("model", Shape::Text, "The model's id, or an alias."),
            Field::new("provider", Shape::Id, "Its provider. Unset, it is the one in use."),
        ],
    });
}

/// `[pricing.MODEL]`, in dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Price {
    input: Option<f64>,
    cached_input: Option<f64>,
    /// The price of input that is written to the cache.
    pub cache_write: Option<f64>,
    output: Option<f64>,
}

impl Price {
    const DOLLARS: Shape = Shape::Number(0.0, f64::MAX);
    pub(crate) const SHAPE: Shape = Shape::Record(&Record::new(&[
        Field::new("input", Self::DOLLARS, "The price of input."),
        Field::new("cached_input", Self::DOLLARS, "The price of cached input. Unset, it is `input`."),
        Field::new(
            "cache_write",
            Self::DOLLARS,
            "The price of input that is written to the cache. Unset, it is `input`, or a quarter more for Claude.",
        ),
        Field::new("output", Self::DOLLARS, "The price of output."),
    ]));

    /// Input, cached input and output. The price is unknown until the first and last are both set.
    pub fn rates(self) -> Option<(f64, f64, f64)> {
        Some((self.input?, self.cached_input.or(self.input)?, self.output?))
    }
}
