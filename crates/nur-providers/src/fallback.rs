//! Models that take over from one another during an outage.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use nur_model::{Delta, Model, ModelError, Purpose, Reply, Request, Retry, async_trait};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

/// How long a model may keep failing before the next takes over.
const TAKE_OVER_AFTER: Duration = Duration::from_secs(30);

/// One of a [`Fallback`]'s models.
pub struct Candidate {
    /// What to call it in a notice.
    pub name: String,
    pub model: Arc<dyn Model>,
}

/// Asks the first of its models, and the next when that has failed for 30 s or cannot answer at
/// all. The one that answers is kept, so make a new `Fallback` to go back to the first.
pub struct Fallback {
    candidates: Vec<Candidate>,
    retry_for: Duration,
    current: AtomicUsize,
}

/// How a model's turn ended.
enum Turn {
    Settled(Result<Reply, ModelError>),
    /// It was still waiting to try again.
    Failing(Retry),
}

/// What one request has found out about a model.
#[derive(Clone, Default)]
struct Standing {
    is_out: bool,
    /// The end of a long wait that its server named.
    back_at: Option<Instant>,
}

impl Fallback {
    /// While all are failing, they take turns for `retry_for`.
    pub fn new(first: Candidate, others: Vec<Candidate>, retry_for: Duration) -> Self {
        Self {
            candidates: [first].into_iter().chain(others).collect(),
            retry_for,
            current: AtomicUsize::new(0),
        }
    }

    /// Goes on from where an earlier `Fallback` over the same models stood.
    pub fn starting_at(self, place: usize) -> Self {
        Self { current: AtomicUsize::new(place.min(self.candidates.len() - 1)), ..self }
    }

    /// The place of the model in use, where 0 is the first.
    pub fn current(&self) -> usize {
        self.current.load(Relaxed)
    }

    async fn turn(
        &self,
        place: usize,
        request: Request<'_>,
        is_last: bool,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Turn {
        let (waits, mut waiting) = watch::channel(None);
        let mut failing_since = None;
        let mut watch = |delta| {
            if let Delta::Retry(retry) = &delta {
                let now = Instant::now();
                let deadline = *failing_since.get_or_insert(now) + TAKE_OVER_AFTER;
                // An attempt that is under way may be getting its reply, so only a wait is cut short.
                if !is_last && now + retry.delay >= deadline {
                    let is_long = retry.delay > TAKE_OVER_AFTER;
                    waits.send_replace(Some((if is_long { now } else { deadline }, retry.clone())));
                }
            }
            on_delta(delta);
        };
        let cut_short = async {
            let wait = waiting.wait_for(Option::is_some).await.ok().and_then(|wait| wait.clone());
            let Some((deadline, retry)) = wait else { return std::future::pending().await };
            sleep_until(deadline).await;
            retry
        };
        let reply = pin!(self.candidates[place].model.reply(request, &mut watch));
        tokio::select! {
            biased;
            retry = cut_short => Turn::Failing(retry),
            outcome = reply => Turn::Settled(outcome),
        }
    }
}

/// Whether another model might answer. A mistake in the first one's settings is the user's to hear.
fn is_outage(error: &ModelError, is_first: bool) -> bool {
    match error {
        ModelError::Quota(_)
        | ModelError::RateLimit { .. }
        | ModelError::Network(_)
        | ModelError::Server(_) => true,
        ModelError::Authentication(_) | ModelError::UnknownModel(_) | ModelError::WrongAddress(_) => {
            !is_first
        }
        _ => false,
    }
}

#[async_trait]
impl Model for Fallback {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let count = self.candidates.len();
        let mut place = self.current();
        if request.purpose == Purpose::KeepWarm {
            return self.candidates[place].model.reply(request, on_delta).await;
        }
        let started = Instant::now();
        let mut standings = vec![Standing::default(); count];
        let mut turns = 0;
        loop {
            turns += 1;
            let is_last = standings.iter().filter(|standing| !standing.is_out).count() == 1;
            let (cause, error) = match self.turn(place, request, is_last, on_delta).await {
                Turn::Settled(Err(error)) if !is_last && is_outage(&error, place == 0) => {
                    standings[place].is_out = true;
                    (error.to_string(), error)
                }
                Turn::Settled(outcome) => return outcome,
                Turn::Failing(retry) => {
                    standings[place].back_at =
                        (retry.delay > TAKE_OVER_AFTER).then(|| Instant::now() + retry.delay);
                    let cause = format!("{} keeps failing ({}).", self.candidates[place].name, retry.reason);
                    (cause.clone(), ModelError::Server(format!("No model could answer. {cause}")))
                }
            };
            let others =
                (1..=count).map(|step| (place + step) % count).filter(|next| !standings[*next].is_out);
            let back_at = |next: &usize| standings[*next].back_at.filter(|time| *time > Instant::now());
            let is_over = turns >= count && started.elapsed() >= self.retry_for;
            let Some(next) = others.min_by_key(back_at).filter(|_| !is_over) else { return Err(error) };
            let delay = back_at(&next).map_or(Duration::ZERO, |time| time - Instant::now());
            let name = &self.candidates[next].name;
            tracing::debug!(name, cause, "falling back");
            // The rounds after the first are one wait, so they add no notice.
            if turns < count {
                on_delta(Delta::Warning(format!("{cause} Going on with {name}.")));
            }
            if !delay.is_zero() || turns >= count {
                let remaining = Some(self.retry_for.saturating_sub(started.elapsed()).max(delay));
                let attempt = turns as u32;
                on_delta(Delta::Retry(Retry {
                    attempt,
                    max_attempts: attempt + 1,
                    delay,
                    remaining,
                    reason: cause,
                }));
                sleep(delay).await;
            }
            place = next;
            self.current.store(place, Relaxed);
        }
    }

    async fn cache_expiring(&self, request: Request<'_>) {
        self.candidates[self.current()].model.cache_expiring(request).await;
    }
}
