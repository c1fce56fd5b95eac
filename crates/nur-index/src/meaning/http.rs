//! HTTP for a thread that blocks.

use std::{error::Error, time::Duration};

use tokio::runtime::{Builder, Runtime};

/// How long a server may stay silent.
const IDLE: Duration = Duration::from_secs(60);
const CONNECT: Duration = Duration::from_secs(10);

pub(super) type Failure = Box<dyn Error>;

pub(super) struct Http {
    pub client: reqwest::Client,
    /// Taken when it is dropped.
    runtime: Option<Runtime>,
}

impl Http {
    pub(super) fn new() -> Result<Self, Failure> {
        let client = nur_http::builder().connect_timeout(CONNECT).read_timeout(IDLE).build()?;
        Ok(Self { client, runtime: Some(Builder::new_current_thread().enable_all().build()?) })
    }

    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.as_ref().expect("the runtime lasts until the drop").block_on(work)
    }
}

impl Drop for Http {
    /// A plain drop would panic inside the caller's own runtime.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// For `map_err`.
pub(super) fn while_trying_to(what: &str) -> impl Fn(Failure) -> crate::Error {
    move |failure| crate::Error::Model(format!("could not {what}: {}", nur_http::root_cause(&*failure)))
}
