//! The two ways that the protocol's messages travel.

use std::{pin::Pin, time::Duration};

use futures_util::{
    Sink, SinkExt, StreamExt,
    future::ready,
    sink,
    stream::{self, BoxStream},
};
use nur_model::ToolError;
use nur_process::Pipe;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpStream, unix::pipe},
    time::timeout,
};
use tokio_tungstenite::{client_async, tungstenite::Message};
use url::Url;

use crate::{
    Result,
    network::{endpoint, parse_url},
};

const ATTACH_TIME: Duration = Duration::from_secs(30);

pub(super) struct Transport {
    pub outgoing: Pin<Box<dyn Sink<String, Error = ()> + Send>>,
    pub incoming: BoxStream<'static, Vec<u8>>,
}

impl Transport {
    /// Each message ends in a zero byte.
    pub(super) fn over_pipes(input: pipe::Sender, output: Pipe) -> Self {
        let outgoing = sink::unfold(input, |mut input, message: String| async move {
            input.write_all((message + "\0").as_bytes()).await.map(|()| input).map_err(drop)
        });
        let incoming = stream::unfold(BufReader::new(output).split(0), |mut messages| async move {
            Some((messages.next_segment().await.ok()??, messages))
        });
        Self { outgoing: Box::pin(outgoing), incoming: incoming.boxed() }
    }

    /// `address` is a port, `host:port`, or the browser's `http://` or `ws://` URL.
    pub(super) async fn attach(address: &str) -> Result<Self> {
        let url = match address.trim().parse::<u16>() {
            Ok(port) => parse_url(&format!("localhost:{port}")),
            Err(_) => parse_url(address),
        };
        let attached = timeout(ATTACH_TIME, Self::over_socket(url?)).await;
        attached.unwrap_or_else(|late| Err(late.into())).map_err(|error| {
            ToolError::Failed(format!(
                "No browser answers at {address}: {}. Tell the user to start theirs with --remote-debugging-port, \
                 or to unset browser.attach.",
                nur_http::root_cause(&*error)
            ))
        })
    }

    async fn over_socket(mut url: Url) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        if url.scheme() != "ws" {
            let request = nur_http::builder().no_proxy().build()?.get(url.join("/json/version")?);
            let version: Value = request.send().await?.json().await?;
            url = version["webSocketDebuggerUrl"].as_str().ok_or("it names no debugging socket")?.parse()?;
        }
        let stream = TcpStream::connect(endpoint(&url)).await?;
        stream.set_nodelay(true)?;
        let (writer, reader) = client_async(url.as_str(), stream).await?.0.split();
        let outgoing = writer.sink_map_err(drop).with(|message: String| ready(Ok(Message::text(message))));
        let incoming = stream::unfold(reader, |mut reader| async move {
            Some((reader.next().await?.ok()?.into_data().to_vec(), reader))
        });
        Ok(Self { outgoing: Box::pin(outgoing), incoming: incoming.boxed() })
    }
}
