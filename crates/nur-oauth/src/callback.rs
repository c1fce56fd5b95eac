use std::{net::Ipv4Addr, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use url::Url;

use crate::error::Error;

const TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REQUEST: u64 = 64 * 1024;
const PAGE: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n\
                    You can close this page and go back to nur.\n";

/// A port on this machine, which the browser comes back to.
pub struct Callback {
    listener: TcpListener,
    redirect_uri: Url,
    state: Option<String>,
}

impl Callback {
    /// Port zero is any free one. Without a `state`, the path should be one that nobody can guess.
    pub async fn listen(port: u16, path: &str) -> Result<Self, Error> {
        let listen = async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
            let redirect_uri =
                format!("http://{}{path}", listener.local_addr()?).parse().map_err(std::io::Error::other)?;
            Ok(Self { listener, redirect_uri, state: None })
        };
        listen.await.map_err(|cause| Error::Listen { port, cause })
    }

    pub fn expecting_state(self, state: &str) -> Self {
        Self { state: Some(state.into()), ..self }
    }

    pub fn redirect_uri(&self) -> &str {
        self.redirect_uri.as_str()
    }

    /// The address that the browser comes back to. Browsers also open connections that they leave
    /// idle, and ask for icons, so anything else is passed over.
    pub async fn wait(&self) -> Result<Url, Error> {
        let mut visits = FuturesUnordered::new();
        let right_visit = async {
            loop {
                tokio::select! {
                    accepted = self.listener.accept() => visits.extend(accepted.map(|(stream, _)| self.answer(stream))),
                    Some(visit) = visits.next() => {
                        if let Some(url) = visit.filter(|url| self.is_ours(url)) {
                            return url;
                        }
                    }
                }
            }
        };
        granted(tokio::time::timeout(TIMEOUT, right_visit).await.map_err(|_| Error::TimedOut)?)
    }

    /// The same, from a browser's address bar. Terminals break long lines, and browsers hide the scheme.
    pub fn pasted(&self, text: &str) -> Result<Url, Error> {
        let text: String = text.split_whitespace().collect();
        let text = text.trim_matches(['\u{feff}', '"', '\'', '<', '>']);
        let url = Url::parse(&format!("http://{}", text.trim_start_matches("http://"))).ok();
        granted(
            url.filter(|url| self.is_ours(url))
                .ok_or_else(|| Error::WrongCallback(self.redirect_uri().into()))?,
        )
    }

    fn is_ours(&self, url: &Url) -> bool {
        let has_answer = ["code", "error"].iter().any(|name| parameter(url, name).is_some());
        let has_state = self.state.is_none() || parameter(url, "state") == self.state;
        url.path() == self.redirect_uri.path() && has_answer && has_state
    }

    async fn answer(&self, stream: TcpStream) -> Option<Url> {
        let mut stream = stream.take(MAX_REQUEST);
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            stream.read_buf(&mut head).await.ok().filter(|&count| count > 0)?;
        }
        stream.get_mut().write_all(PAGE.as_bytes()).await.ok()?;
        let target = std::str::from_utf8(head.split(|&byte| byte == b' ').nth(1)?).ok()?;
        self.redirect_uri.join(target).ok()
    }
}

fn granted(url: Url) -> Result<Url, Error> {
    match parameter(&url, "error_description").or_else(|| parameter(&url, "error")) {
        Some(reason) => Err(Error::denied(&reason)),
        None => Ok(url),
    }
}

/// The value of a parameter in a URL's query.
pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_this_sign_ins_address_is_taken_however_it_is_pasted() {
        let callback = Callback::listen(0, "/back").await.unwrap().expecting_state("s");
        let uri = callback.redirect_uri();
        for text in [
            format!(" \"{uri}?code=c&\r\nstate=s\"\n"),
            format!("{}?code=c&state=s", &uri["http://".len()..]),
        ] {
            assert_eq!(parameter(&callback.pasted(&text).unwrap(), "code").unwrap(), "c");
        }
        for text in [
            "c".into(),
            format!("{uri}?code=c&state=other"),
            format!("{uri}?state=s"),
            format!("{uri}x?code=c&state=s"),
        ] {
            assert!(matches!(callback.pasted(&text), Err(Error::WrongCallback(_))), "{text}");
        }
        let denied = callback.pasted(&format!("{uri}?error=no%1Bway&state=s"));
        assert!(matches!(denied, Err(Error::Denied(reason)) if reason == "no way"));
    }

    #[tokio::test]
    async fn other_visits_are_passed_over() {
        let callback = Callback::listen(0, "/back").await.unwrap().expecting_state("s");
        let browser = async {
            let _idle = TcpStream::connect(callback.listener.local_addr().unwrap()).await.unwrap();
            let http = nur_http::builder().no_proxy().build().unwrap();
            for query in ["", "?code=wrong&state=other", "?code=right&state=s"] {
                http.get(format!("{}{query}", callback.redirect_uri())).send().await.unwrap();
            }
        };
        let (url, ()) = tokio::join!(callback.wait(), browser);
        assert_eq!(parameter(&url.unwrap(), "code").unwrap(), "right");
    }
}
