//! The HTTP+SSE transport of 2024: one long stream from the server, whose first event says where to post.

use std::sync::Arc;

use futures_util::StreamExt;
use nur_model::CancellationToken;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        Transport, common::client_side_sse::BoxedSseResponse, streamable_http_client::StreamableHttpClient,
    },
};

use super::{HttpError, Remote, explain};
use crate::Error;

pub(crate) struct Sse {
    remote: Remote,
    endpoint: Arc<str>,
    events: BoxedSseResponse,
    hung_up: CancellationToken,
}

/// `hung_up` is fired when the stream ends.
pub(crate) async fn connect(remote: &Remote, hung_up: CancellationToken) -> Result<Sse, Error> {
    let opened =
        remote.get_stream(remote.url.as_str().into(), None, None, None, remote.headers.clone()).await;
    let mut events = opened.map_err(|error| explain(&error))?;
    while let Some(Ok(event)) = events.next().await {
        if event.event.as_deref() == Some("endpoint") {
            let endpoint = (remote.url.join(event.data.unwrap_or_default().trim()).ok())
                .filter(|endpoint| endpoint.origin() == remote.url.origin())
                .ok_or_else(|| Error::Invalid("it asks for messages to be sent to another host".into()))?;
            return Ok(Sse { remote: remote.clone(), endpoint: endpoint.as_str().into(), events, hung_up });
        }
    }
    Err(Error::Unavailable("it hung up".into()))
}

impl Transport<RoleClient> for Sse {
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        let remote = self.remote.clone();
        let endpoint = self.endpoint.clone();
        async move {
            match remote.post_message(endpoint, message, None, None, remote.headers.clone()).await {
                // The answer comes on the stream, so the body of a success means nothing.
                Ok(_) | Err(HttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(Ok(event)) = self.events.next().await {
            if let Some(message) = event.data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
        self.hung_up.cancel();
        None
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        Ok(())
    }
}
