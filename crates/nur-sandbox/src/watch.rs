use std::sync::Arc;

use parking_lot::Mutex;

use crate::{
    Blocked, Enclosure, Lending, caches::Loan, git::Checkout, guard::Guarded, layout::is_within,
    snapshot::Snapshot,
};

/// What git prints when a wall keeps it from a file, after which it goes on with the others.
const GIT_WAS_STOPPED: [&str; 2] = ["unable to unlink", "unable to create file"];

/// Watches over one command, and is kept for as long as anything that it started runs. Protected
/// files are put back at each check, and when it is dropped.
#[must_use]
pub struct Watch {
    enclosure: Arc<Enclosure>,
    id: u64,
    /// Until the first check.
    git_loan: Mutex<Option<GitLoan>>,
    _store_loan: Option<Loan>,
}

struct GitLoan {
    checkout: Option<Checkout>,
}

impl Enclosure {
    /// Starts to watch over one command, first bringing the build caches that it may need up to date.
    pub async fn watch(self: &Arc<Self>, command: &str) -> Watch {
        let shared = &self.shared;
        let is_lent = self.policy.lending != Lending::Nothing;
        let mut checkout = None;
        if is_lent || shared.caches.may_need_seeding(&self.policy.project, command) {
            let this = self.clone();
            let command = command.to_owned();
            checkout = tokio::task::spawn_blocking(move || this.prepare(&command)).await.ok().flatten();
        }
        self.walls.refresh();
        let mut guarded = self.guarded.lock();
        let guard = |before: &mut Snapshot| {
            // No person makes a `commondir`, and with one git would read another config.
            let is_suspect = !shared.backend.sees_writes()
                || is_within(&before.root, &self.layout.hidden)
                || before.root.ends_with(".git/commondir");
            if is_suspect {
                before.refresh();
            }
            Guarded { before: before.clone(), is_suspect }
        };
        shared.traffic.forget_answers();
        #[cfg(target_os = "macos")]
        shared.traffic.servers.command_started();
        if is_lent {
            shared.traffic.lend();
        }
        Watch {
            enclosure: self.clone(),
            id: shared.guard.open(guarded.iter_mut().map(guard).collect()),
            git_loan: Mutex::new(is_lent.then_some(GitLoan { checkout })),
            _store_loan: (!self.policy.read_only)
                .then(|| shared.caches.lend(&self.policy.project, command))
                .flatten(),
        }
    }

    fn prepare(&self, command: &str) -> Option<Checkout> {
        self.shared.caches.seed(&self.policy.project, command);
        let history = self.shared.options.history(&self.policy.project);
        match self.policy.lending {
            Lending::Nothing => None,
            lending => Checkout::begin(history, lending == Lending::Approved),
        }
    }
}

impl Watch {
    /// Call it when the command has ended. `output` is what it printed.
    pub fn check(&self, output: &str) -> Blocked {
        let shared = &self.enclosure.shared;
        let taken_back = self.end_git_loan(output);
        shared.guard.put_back();
        let mut blocked = shared.traffic.take_blocked();
        blocked.by_walls.extend(shared.guard.take_notes().into_iter().chain(taken_back));
        blocked.by_walls.extend(self.enclosure.explain(output, shared.traffic.take_refused_writes()));
        blocked
    }

    /// Returns a sentence if git's work had to be taken back.
    fn end_git_loan(&self, output: &str) -> Option<String> {
        let Enclosure { shared, layout, .. } = &*self.enclosure;
        let loan = self.git_loan.lock().take()?;
        shared.traffic.end_loan();
        let checkout = loan.checkout?;
        let mut refused = shared.guard.accept(self.id, &checkout);
        if GIT_WAS_STOPPED.iter().any(|error| output.contains(error)) {
            refused.extend(layout.hidden.iter().chain(&layout.protected).cloned());
        }
        if refused.is_empty() {
            return None;
        }
        shared.guard.put_back();
        checkout.take_back(&refused).or_else(|| checkout.explain_stash(&refused))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.end_git_loan("");
        self.enclosure.shared.guard.close(self.id);
        #[cfg(target_os = "macos")]
        self.enclosure.shared.traffic.servers.command_ended();
    }
}
