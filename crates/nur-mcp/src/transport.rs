//! What every message passes on its way in, whatever carries it.

use std::{future::poll_fn, pin::pin};

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};

use crate::{flood::FloodGuard, repair::repair};

/// A transport that ends at a flood, and repairs results that are wrong only in part.
pub(crate) struct Checked<T> {
    pub inner: T,
    pub guard: FloodGuard,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Checked<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let is_answer = matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_));
        let guard = self.guard.clone();
        let sending = self.inner.send(message);
        async move {
            // A write to a server that does not read would never end.
            let sent = guard.tripped().run_until_cancelled(sending).await.unwrap_or(Ok(()));
            if is_answer {
                guard.count_answer();
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        // Lets the answers to earlier requests go out, so that a burst is not taken for a flood.
        tokio::task::yield_now().await;
        let mut next = pin!(self.inner.receive());
        let next = poll_fn(|context| {
            let received = next.as_mut().poll(context);
            if received.is_pending() {
                self.guard.caught_up();
            }
            received
        });
        let mut message = self.guard.tripped().run_until_cancelled(next).await??;
        match &mut message {
            JsonRpcMessage::Request(_) => self.guard.count_request(),
            JsonRpcMessage::Response(response) => repair(&mut response.result),
            JsonRpcMessage::Notification(_) | JsonRpcMessage::Error(_) => {}
        }
        self.guard.count_message();
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.guard.tripped().run_until_cancelled(self.inner.close()).await.unwrap_or(Ok(()))
    }
}
