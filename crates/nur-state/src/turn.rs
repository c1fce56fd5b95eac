use std::sync::{Arc, atomic::AtomicU32};

use nur_budget::Allowance;
use nur_endpoint::Spares;
use nur_gate::{Denials, Parking};
use nur_hook_runner::TurnState;
use nur_model::CancellationToken;
use nur_protocol::Input;
use nur_session::Spend;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

const MAX_SUBAGENTS_AT_ONCE: usize = 8;

/// What lasts for one submission, from `Started` to `Done`.
pub struct Turn {
    /// Fires when the person interrupts.
    pub cancel: CancellationToken,
    /// What the person has typed meanwhile, until the agent reads it.
    steering: Mutex<Vec<Input>>,
    steered: Notify,
    pub hooks: Arc<TurnState>,
    pub spend: Mutex<Spend>,
    /// Held while the person is asked whether to spend more, so that subagents ask once.
    pub allowance: tokio::sync::Mutex<Allowance>,
    pub spares: Spares,
    pub denials: Arc<Denials>,
    pub parking: Arc<Parking>,
    pub subagents_started: AtomicU32,
    pub subagent_slots: Semaphore,
}

impl Default for Turn {
    fn default() -> Self {
        Self {
            cancel: CancellationToken::new(),
            steering: Mutex::default(),
            hooks: Arc::default(),
            spend: Mutex::default(),
            allowance: Default::default(),
            spares: Spares::default(),
            denials: Arc::default(),
            parking: Arc::default(),
            steered: Notify::new(),
            subagents_started: AtomicU32::default(),
            subagent_slots: Semaphore::new(MAX_SUBAGENTS_AT_ONCE),
        }
    }
}

impl Turn {
    pub fn steer(&self, input: Input) {
        self.steering.lock().push(input);
        self.steered.notify_one();
    }

    /// Returns once there is steering to read.
    pub async fn steered(&self) {
        while self.steering.lock().is_empty() {
            self.steered.notified().await;
        }
    }

    pub fn unread_steering(&self) -> usize {
        self.steering.lock().len()
    }

    pub fn take_steering(&self) -> Vec<Input> {
        std::mem::take(&mut self.steering.lock())
    }

    /// Stops `work` where it stands if the person interrupts.
    pub async fn interruptible<T>(&self, work: impl Future<Output = T>) -> Result<T, nur_agent::Halt> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(nur_agent::Halt::interrupted)
    }
}
