//! Which of a page's requests go ahead.
//!
//! A site is cleared once, by the call during which it is first needed. That call's host goes on
//! judging each URL of the site, so a page lives between calls. A new site waits for the next call,
//! so that nobody is asked while the agent is idle.

use std::{collections::HashMap, sync::Arc, time::Duration};

use nur_model::{Effect, Host, ToolError};
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, RwLock, watch},
    time::{sleep, timeout},
};
use url::Url;

use super::action::load;
use crate::{
    Network, Result,
    network::{Route, endpoint},
};

const MAX_NOTES: usize = 10;
const ANSWER_TIME: Duration = Duration::from_secs(30);
/// A WebSocket reaches the relay at about the time of the event that announces it.
const ANNOUNCE_TIME: Duration = Duration::from_secs(1);

pub(super) struct Traffic {
    network: Network,
    caller: watch::Sender<Option<Arc<dyn Host>>>,
    sites: Mutex<HashMap<(String, u16), Arc<Site>>>,
    /// Held for reading by each request that is being cleared, which may wait for a person.
    clearing: RwLock<()>,
    notes: Mutex<Vec<String>>,
}

struct Site {
    first_url: Url,
    clearance: OnceCell<Result<Clearance>>,
}

type Clearance = (Arc<dyn Host>, Route);

/// Lasts as long as a call does.
pub(super) struct Attendance(Arc<Traffic>);

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.caller.send_replace(None);
    }
}

impl Traffic {
    pub(super) fn new(network: Network) -> Self {
        let caller = watch::Sender::new(None);
        Self {
            network,
            caller,
            sites: Mutex::default(),
            clearing: RwLock::default(),
            notes: Mutex::default(),
        }
    }

    /// A refusal stands until the next call.
    pub(super) fn attend(self: &Arc<Self>, host: Arc<dyn Host>) -> Attendance {
        self.sites.lock().retain(|_, site| !matches!(site.clearance.get(), Some(Err(_))));
        self.caller.send_replace(Some(host));
        Attendance(self.clone())
    }

    /// Has the URL's site cleared afresh.
    pub(super) fn forget(&self, url: &Url) {
        self.sites.lock().remove(&endpoint(url));
    }

    pub(super) async fn admit(&self, url: &Url) -> Result<()> {
        let effect = load(url)?;
        let ask = |host: Arc<dyn Host>| {
            let effect = effect.clone();
            async move { host.permit(effect).await }
        };
        if matches!(effect, Effect::Read(_)) {
            return self.during_a_call(ask).await;
        }
        let new = || Arc::new(Site { first_url: url.clone(), clearance: OnceCell::new() });
        let site = self.sites.lock().entry(endpoint(url)).or_insert_with(new).clone();
        let (host, _) = self.clear(&site).await?;
        let _clearing = self.clearing.read().await;
        ask(host).await
    }

    /// The way to a site that a request was admitted to.
    pub(super) async fn route(&self, endpoint: &(String, u16)) -> Option<Route> {
        if !self.sites.lock().contains_key(endpoint) {
            sleep(ANNOUNCE_TIME).await;
        }
        let site = self.sites.lock().get(endpoint)?.clone();
        Some(self.clear(&site).await.ok()?.1)
    }

    /// Gives up on a browser that does not answer, but never while a person is being asked.
    pub(super) async fn patiently<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        let mut seconds = 0;
        while seconds < ANSWER_TIME.as_secs() {
            match timeout(Duration::from_secs(1), &mut work).await {
                Ok(outcome) => return outcome,
                Err(_) => seconds += u64::from(!self.is_clearing()),
            }
        }
        Err(ToolError::Failed(format!(
            "The page did not answer in {ANSWER_TIME:?}. Try again, or close the browser first."
        )))
    }

    pub(super) fn is_clearing(&self) -> bool {
        self.clearing.try_write().is_err()
    }

    /// Keeps something for the next result to say.
    pub(super) fn note(&self, note: String) {
        let mut notes = self.notes.lock();
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(super) fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.notes.lock())
    }

    async fn clear(&self, site: &Site) -> Result<Clearance> {
        let ask = |host: Arc<dyn Host>| async move {
            let route = self.network.clear(&site.first_url, &*host).await?;
            Ok((host, route))
        };
        site.clearance.get_or_init(|| self.during_a_call(ask)).await.clone()
    }

    /// A question that is open when its call ends is withdrawn, and asked again during the next.
    async fn during_a_call<F: Future>(&self, ask: impl Fn(Arc<dyn Host>) -> F) -> F::Output {
        let mut callers = self.caller.subscribe();
        loop {
            let caller = callers.borrow_and_update().clone();
            let asking = async {
                let Some(host) = caller else { return std::future::pending().await };
                let _clearing = self.clearing.read().await;
                ask(host).await
            };
            tokio::select! {
                answer = asking => return answer,
                _ = callers.changed() => {}
            }
        }
    }
}
