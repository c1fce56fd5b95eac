//! The login that a person makes in a browser, which comes back to a port on this machine.

use std::{net::Ipv4Addr, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use rmcp::transport::{AuthorizationRequest, AuthorizationSession, auth::AuthorizationMetadata};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use url::Url;

use super::{Account, Client, Login, failed};
use crate::Error;

const PATIENCE: Duration = Duration::from_secs(600);
const MAX_REQUEST: u64 = 64 * 1024;
const PAGE: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n\
                    You can close this page and go back to nur.\n";

impl Account {
    pub(super) async fn log_in_with_browser(&self, visit: impl FnOnce(&str)) -> Result<Login, Error> {
        let port = self.options.callback_port;
        let busy = |error| Error::Login(format!("could not listen on port {port}: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(busy)?;
        let redirect = format!("http://{}/callback", listener.local_addr().map_err(busy)?);

        let (mut manager, server) = self.discover().await?;
        let scopes = self.scopes(manager.select_initial_scopes(&[]).await)?;
        let mut request = AuthorizationRequest::new(&redirect).with_initial_scope_selection();
        request.scopes = scopes.iter().cloned().collect();
        let client = match self.known_client_id(&server) {
            Some(id) => Client::new(id, None, &server),
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let registered =
                    manager.register_client("nur", &redirect, &scopes).await.map_err(|error| {
                        Error::Login(format!("{error}. Register a client by hand, and set `oauth.client_id`"))
                    })?;
                Client::new(registered.client_id, registered.client_secret, &server)
            }
        };
        request.client_id = Some(client.id.clone());
        request.client_secret = client.secret.clone().or_else(|| self.options.client_secret.clone());
        let session =
            AuthorizationSession::new(manager, request).await.map_err(|(_, error)| failed(&error))?;

        self.require_safe(&session.auth_url)?;
        let asked = Url::parse(&session.auth_url).map_err(|error| failed(&error))?;
        visit(asked.as_str());
        let back = tokio::time::timeout(PATIENCE, callback(&listener, parameter(&asked, "state"))).await;
        let back =
            back.map_err(|_| Error::Login("the browser did not come back within ten minutes".into()))?;
        if let Some(reason) = parameter(&back, "error_description").or_else(|| parameter(&back, "error")) {
            return Err(Error::Login(reason));
        }
        let answer = session.handle_callback_url(back.as_str()).await.map_err(|error| failed(&error))?;
        let resource = parameter(&asked, "resource").unwrap_or_else(|| self.url.to_string());
        Login::new(client, resource, scopes, &serde_json::to_value(answer).map_err(|error| failed(&error))?)
    }

    fn known_client_id(&self, server: &AuthorizationMetadata) -> Option<String> {
        let takes_urls =
            server.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
        self.options
            .client_id
            .clone()
            .or_else(|| self.options.client_metadata_url.clone().filter(|_| takes_urls))
    }
}

/// The address that the browser comes back to. Browsers also open connections that they leave
/// idle, and ask for icons, so anything without the right `state` is passed over.
async fn callback(listener: &TcpListener, state: Option<String>) -> Url {
    let mut visits = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => visits.extend(accepted.map(|(stream, _)| answer(stream))),
            Some(visit) = visits.next() => {
                if let Some(url) = visit.filter(|url| parameter(url, "state") == state) {
                    return url;
                }
            }
        }
    }
}

async fn answer(stream: TcpStream) -> Option<Url> {
    let (mut stream, mut head) = (stream.take(MAX_REQUEST), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_buf(&mut head).await.ok().filter(|&count| count > 0)?;
    }
    stream.get_mut().write_all(PAGE.as_bytes()).await.ok()?;
    let target = std::str::from_utf8(head.split(|&byte| byte == b' ').nth(1)?).ok()?;
    Url::parse("http://127.0.0.1").ok()?.join(target).ok()
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}
