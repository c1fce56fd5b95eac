//! One GET, with each redirect cleared before it is followed.

use std::time::Duration;

use nur_model::{Host, ToolError};
use reqwest::{
    Response, StatusCode,
    header::{ACCEPT, LOCATION},
};
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::{
    Network, Result,
    body::Body,
    network::{is_http, unreachable},
};

const MAX_REDIRECTS: usize = 10;
const WANTED: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

pub(super) struct Download {
    /// Where the redirects ended.
    pub url: Url,
    pub status: StatusCode,
    pub body: Body,
}

/// `time` is for the servers. It does not run while a person is being asked.
pub(super) async fn download(
    network: &Network,
    mut url: Url,
    time: Duration,
    host: &dyn Host,
) -> Result<Download> {
    let mut left = time;
    for hop in 0..=MAX_REDIRECTS {
        let route = network.clear(&url, host).await.map_err(|error| match hop {
            0 => error,
            _ => error.with_context(&format!("It redirects to {url}.")),
        })?;
        let deadline = Instant::now() + left;
        let request = async { route.client(&url)?.get(url.clone()).header(ACCEPT, WANTED).send().await };
        let late = |_| {
            ToolError::Failed(format!("{url} timed out after {time:?}. Try again with a larger timeout_ms."))
        };
        let response =
            timeout_at(deadline, request).await.map_err(late)?.map_err(|error| unreachable(&url, &error))?;
        match redirect(&url, &response)? {
            Some(next) => url = next,
            None => {
                return Ok(Download {
                    url,
                    status: response.status(),
                    body: Body::read(response, deadline).await,
                });
            }
        }
        left = deadline.saturating_duration_since(Instant::now());
    }
    Err(ToolError::Failed(format!("Gave up after {MAX_REDIRECTS} redirects, at {url}. Try another address.")))
}

fn redirect(from: &Url, response: &Response) -> Result<Option<Url>> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
    let Some(location) = location.map(|value| String::from_utf8_lossy(value.as_bytes())) else {
        return Ok(None);
    };
    let refusal = || {
        ToolError::Failed(format!("It redirects to {location:?}, which is not a web address. Try another."))
    };
    from.join(&location).ok().filter(is_http).map(Some).ok_or_else(refusal)
}
