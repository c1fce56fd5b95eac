//! Reading a response within limits, and decoding it.

use encoding_rs::{Encoding, UTF_8};
use reqwest::{Response, header::CONTENT_TYPE};
use tokio::time::{Instant, timeout_at};

const MAX_MEGABYTES: usize = 10;
/// How far into a document its own declaration of a charset is looked for.
const PRELUDE_BYTES: usize = 4096;

pub(crate) struct Body {
    pub bytes: Vec<u8>,
    /// In lower case, with its parameters.
    content_type: String,
    /// Why the rest is missing, if it is.
    pub cut: Option<String>,
}

impl Body {
    pub(crate) async fn read(mut response: Response, deadline: Instant) -> Self {
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_lowercase();
        let mut bytes = Vec::new();
        let cut = loop {
            match timeout_at(deadline, response.chunk()).await {
                Ok(Ok(Some(chunk))) => bytes.extend(&chunk),
                Ok(Ok(None)) => break None,
                Ok(Err(error)) => {
                    break Some(format!("the connection broke: {}", nur_http::root_cause(&error)));
                }
                Err(_) => break Some("the time ran out".into()),
            }
            if bytes.len() > MAX_MEGABYTES << 20 {
                bytes.truncate(MAX_MEGABYTES << 20);
                break Some(format!("it is larger than {MAX_MEGABYTES} MB"));
            }
        };
        Self { bytes, content_type, cut }
    }

    pub(crate) fn media_type(&self) -> &str {
        self.content_type.split(';').next().unwrap_or_default().trim()
    }

    pub(crate) fn is_html(&self) -> bool {
        match self.media_type() {
            "" => ["<!doctype html", "<html"].iter().any(|start| self.prelude().contains(start)),
            media_type => matches!(media_type, "text/html" | "application/xhtml+xml"),
        }
    }

    /// `None` if it is not text. A byte-order mark outranks the header, and that the document.
    pub(crate) fn text(&self) -> Option<String> {
        let in_document = || match self.media_type() {
            _ if self.is_html() => {
                self.prelude().split("<meta").skip(1).find_map(|tag| label(tag, "charset"))
            }
            media_type if media_type.ends_with("xml") => {
                label(self.prelude().strip_prefix("<?xml")?, "encoding")
            }
            _ => None,
        };
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        let encoding =
            label(&self.content_type, "charset").or_else(|| Some(in_document()?.output_encoding()));
        let text = encoding.unwrap_or(UTF_8).decode(&self.bytes).0;
        let is_binary = text.starts_with("%PDF-") || text.bytes().take(PRELUDE_BYTES).any(|byte| byte == 0);
        (!is_binary).then(|| text.into_owned())
    }

    fn prelude(&self) -> String {
        String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(PRELUDE_BYTES)]).to_lowercase()
    }
}

/// The encoding that `key=…` names in a header or a tag.
fn label(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split('>').next()?.split_once(key)?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}
