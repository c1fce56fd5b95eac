//! Questions that wait for the person while the work goes on.
//!
//! nur never replays a parked call. A yes is a permit: the model may make that exact call once.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use blake3::Hash;
use nur_hub::Pending;
use nur_model::{Answer, Widening};
use parking_lot::Mutex;

use crate::request::PermissionRequest;

/// The parked questions of one turn, and the answers that they have had. Dropping it withdraws them.
#[derive(Default)]
pub struct Parking(Mutex<State>);

#[derive(Default)]
struct State {
    open: Vec<(Pending, Parked)>,
    answered: Vec<(Answer, Parked)>,
    permits: Vec<ParkedCall>,
    /// For the model.
    news: Vec<String>,
    waiter: Option<Waker>,
}

pub(crate) enum Parked {
    Call(Box<ParkedCall>),
    /// Any other. It takes the answer, and returns what to tell the model.
    Question(Box<dyn FnOnce(Answer) -> String + Send>),
}

pub(crate) struct ParkedCall {
    pub request: PermissionRequest,
    /// The rules that the question offered.
    pub offers: Vec<String>,
    pub widening: Option<Widening>,
    /// As of the question.
    pub fingerprint: Hash,
}

impl State {
    fn poll(&mut self, context: &mut Context<'_>) {
        for (mut pending, parked) in std::mem::take(&mut self.open) {
            match Pin::new(&mut pending).poll(context) {
                Poll::Ready(answer) => self.answered.push((answer, parked)),
                Poll::Pending => self.open.push((pending, parked)),
            }
        }
    }
}

impl Parking {
    /// Whether any question is open, or has an answer that the model has not been told.
    pub fn is_in_use(&self) -> bool {
        let state = self.0.lock();
        !(state.open.is_empty() && state.answered.is_empty() && state.news.is_empty())
    }

    /// Returns once there is an answer that the model has not been told.
    pub async fn answered(&self) {
        std::future::poll_fn(|context| {
            let mut state = self.0.lock();
            state.waiter = Some(context.waker().clone());
            state.poll(context);
            if state.answered.is_empty() && state.news.is_empty() { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }

    pub(crate) fn add(&self, pending: Pending, parked: Parked) {
        self.0.lock().open.push((pending, parked));
    }

    /// The answers that have come since the last time.
    pub(crate) fn take_answers(&self) -> Vec<(Answer, Parked)> {
        let mut state = self.0.lock();
        // With the waker of whoever waits, since polling replaces it.
        let waker = state.waiter.clone().unwrap_or_else(|| Waker::noop().clone());
        state.poll(&mut Context::from_waker(&waker));
        std::mem::take(&mut state.answered)
    }

    pub(crate) fn take_open(&self) -> Vec<Parked> {
        let open = std::mem::take(&mut self.0.lock().open);
        open.into_iter().map(|(_, parked)| parked).collect()
    }

    /// Whether this very call is parked, with nothing changed since. One that has changed is withdrawn.
    pub(crate) fn holds(&self, request: &PermissionRequest, fingerprint: Hash) -> bool {
        let mut is_held = false;
        self.0.lock().open.retain(|(_, parked)| match parked {
            Parked::Call(call) if call.request.is_same_call(request) => {
                is_held = call.fingerprint == fingerprint;
                is_held
            }
            _ => true,
        });
        is_held
    }

    pub(crate) fn permit(&self, call: ParkedCall) {
        self.0.lock().permits.push(call);
    }

    /// Uses up the permit for a call, and returns the fingerprint that it was given for.
    pub(crate) fn take_permit(&self, request: &PermissionRequest) -> Option<Hash> {
        let permits = &mut self.0.lock().permits;
        let place = permits.iter().position(|permit| permit.request.is_same_call(request))?;
        Some(permits.remove(place).fingerprint)
    }

    pub(crate) fn tell(&self, news: String) {
        self.0.lock().news.push(news);
    }

    pub(crate) fn take_news(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().news)
    }
}
