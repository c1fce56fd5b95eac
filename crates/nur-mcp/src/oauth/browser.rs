//! The login that a person makes in a browser, which comes back to a port on this machine.

use nur_oauth::{Callback, Tokens, parameter};
use rmcp::transport::{AuthorizationRequest, AuthorizationSession, auth::AuthorizationMetadata};
use url::Url;

use super::{Account, Client, Login, failed};
use crate::Error;

impl Account {
    pub(super) async fn log_in_with_browser(&self, visit: impl FnOnce(&str)) -> Result<Login, Error> {
        let callback = Callback::listen(self.options.callback_port, "/callback").await?;
        let redirect = callback.redirect_uri().to_owned();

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
        let back = callback.expecting_state(&parameter(&asked, "state").unwrap_or_default()).wait().await?;
        let answer = session.handle_callback_url(back.as_str()).await.map_err(|error| failed(&error))?;
        let resource = parameter(&asked, "resource").unwrap_or_else(|| self.url.to_string());
        let tokens = Tokens::from_answer(&serde_json::to_value(answer).map_err(|error| failed(&error))?)?;
        Ok(Login { client, resource, scopes, tokens })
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
