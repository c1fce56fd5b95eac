//! Tries a refused request without one thing after another. Nothing is learned until one gets through.

use nur_model::{Purpose, Request};

use crate::{
    dialect::{Dialect, Downgrade, Feature},
    encode::{Encoder, Form},
    failure::{Failure, Kind},
};

/// More than any real chain of refusals.
const MAX_STEPS: usize = 16;

#[derive(Default)]
pub(super) struct Negotiation {
    /// What the request is now without, and the refusal that led to each.
    steps: Vec<(Downgrade, Failure)>,
    tried: Vec<Downgrade>,
    first: Option<Failure>,
    /// This request's own, since others may be under way.
    encoder: Option<Encoder>,
}

impl Negotiation {
    pub(super) fn encoder(&mut self) -> Option<&mut Encoder> {
        self.encoder.as_mut()
    }

    /// Gives up one more thing that the request really holds, and says whether there was one.
    pub(super) fn downgrade(&mut self, base: &Dialect, failure: &Failure, request: &Request<'_>) -> bool {
        let mut steps = self.steps.clone();
        // A feature that was dropped to no effect is not the cause. Omissions may have to add up.
        steps.pop_if(|(last, cause)| {
            matches!(last, Downgrade::Drop(_) | Downgrade::Limit(None))
                && cause.message == failure.message
                && cause.kind == failure.kind
        });
        let mut dialect = base.clone();
        steps.iter().for_each(|(step, _)| dialect.apply(*step));
        let mut remedies = dialect.remedies(failure, request.messages);
        remedies.retain(|remedy| !self.tried.contains(remedy));
        if remedies.is_empty() || self.tried.len() >= MAX_STEPS {
            return false;
        }
        let bytes = |dialect: &Dialect| {
            // The long lifetime is one more thing that a request may hold.
            let long_cache = request.purpose != Purpose::Compaction && dialect.takes(Feature::LongCache);
            Encoder::new(dialect.clone())
                .body(request, Form { long_cache, ..Form::default() })
                .chunks
                .concat()
        };
        let sent = bytes(&dialect);
        for remedy in remedies {
            let mut changed = dialect.clone();
            changed.apply(remedy);
            if remedy.is_outside_body() || bytes(&changed) != sent {
                tracing::debug!(?remedy, "trying the refused request again");
                if matches!(remedy, Downgrade::Limit(_)) {
                    steps.retain(|(step, _)| !matches!(step, Downgrade::Limit(_)));
                }
                steps.push((remedy, failure.clone()));
                self.steps = steps;
                self.tried.push(remedy);
                self.first.get_or_insert_with(|| failure.clone());
                self.encoder = Some(Encoder::new(changed));
                return true;
            }
        }
        false
    }

    pub(super) fn into_steps(self) -> Vec<(Downgrade, Failure)> {
        self.steps
    }

    /// The failure to report. Refusals of what was only tried say less than the first one.
    pub(super) fn into_cause(self, last: Failure) -> Failure {
        let is_refusal = |failure: &Failure| {
            matches!(failure.kind, Kind::Refused | Kind::BadReasoning | Kind::Filtered | Kind::WrongAddress)
        };
        self.first.filter(|first| is_refusal(first) && is_refusal(&last)).unwrap_or(last)
    }
}
