//! Every request goes through here, so none escapes the budget or the record of spend.

use std::{sync::Arc, time::Duration};

use nur_agent::Halt;
use nur_endpoint::{ChosenModel, Moment};
use nur_home::SpendRecord;
use nur_model::{Charge, Delta, Model, ModelError, Purpose, Reply, Request, async_trait};
use nur_protocol::StopReason;
use nur_providers::{Candidate, Fallback};
use nur_session::Spend;
use nur_state::announce;
use tokio::sync::mpsc;

use crate::{limits, scope::Scope};

/// A model whose requests are charged to a turn and its conversation, with the `[[fallback]]` models
/// behind it.
#[derive(Clone)]
pub struct Metered {
    pub chosen: Arc<ChosenModel>,
    pub(crate) scope: Scope,
}

/// One model, charged in the same way.
struct Charged(Metered);

/// The main model. Where the settings fall short, the server or the person is asked first.
pub async fn set_up_model(scope: &Scope) -> Result<Metered, Halt> {
    if let Ok(model) = Metered::new(scope, None, None) {
        return Ok(model);
    }
    scope.turn.interruptible(nur_login::complete_setup(scope.login())).await??;
    Metered::new(scope, None, None)
}

/// Opens the main model's connection in the background. Nothing of the draft is sent.
pub(crate) fn connect_early(scope: &Scope) {
    if let Ok(model) = scope.services.model(None, scope.conversation.id()) {
        tokio::spawn(async move { model.client.connect().await });
    }
}

impl Metered {
    /// The main model, or the one that `provider` and `name` give.
    pub(crate) fn new(scope: &Scope, provider: Option<&str>, name: Option<&str>) -> Result<Self, Halt> {
        Ok(Self {
            chosen: scope.services.model_at(provider, name, scope.conversation.id())?,
            scope: scope.clone(),
        })
    }

    /// This model, or the one that has taken over from it.
    pub(crate) fn in_use(&self) -> Arc<ChosenModel> {
        self.scope.turn.spares.in_use(&self.chosen)
    }

    /// The `[[fallback]]` models that have a key and can keep to the budget.
    fn usable_spares(&self) -> Vec<Arc<ChosenModel>> {
        let resolved = self.scope.settings().current();
        let usable = resolved.settings().fallback.iter().filter_map(|entry| {
            let spare = Self::new(&self.scope, entry.provider.as_deref(), Some(&entry.model));
            let spare = spare.and_then(|spare| spare.check_price().map(|()| spare.chosen));
            let warn = |halt: &Halt| {
                self.scope.hub().warn_once(format!("The fallback {} is skipped. {halt}", entry.model))
            };
            spare.inspect_err(warn).ok()
        });
        usable.collect()
    }

    fn check_price(&self) -> Result<(), Halt> {
        match self.scope.services.ceilings().refuse_unpriced(self.chosen.name()) {
            Some(refusal) if !self.chosen.client.knows_cost() => Err(Halt::invalid(refusal)),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_budget(&self) -> Result<(), Halt> {
        let Scope { services, conversation, .. } = &self.scope;
        self.check_price()?;
        let mut spend = conversation.journal().spend();
        spend += services.verification.spent_elsewhere();
        match services.ceilings().exceeded_by(&spend) {
            Some(exceeded) => Err(Halt::new(
                StopReason::Budget,
                exceeded.message(services.hub.is_watched(), conversation.id()),
            )),
            None => Ok(()),
        }
    }

    fn record(&self, purpose: Purpose, request_number: u32, charge: &Charge) {
        let Scope { services, conversation, turn, .. } = &self.scope;
        let spend = Spend::of_request(charge.usage, charge.cost_usd);
        *turn.spend.lock() += spend;
        services.verification.add_spend(spend);
        let journalled = conversation.journal().add_request(purpose, self.chosen.name(), charge);
        journalled.unwrap_or_else(|error| services.hub.warn_once(error));
        let record = SpendRecord {
            ts: jiff::Timestamp::now(),
            session_id: conversation.id().into(),
            provider: self.chosen.destination().id().into(),
            model: self.chosen.name().into(),
            project: services.settings.current().config.project().to_string_lossy().into(),
            purpose: purpose.as_str().into(),
            response_id: charge.response_id.clone(),
            usage: charge.usage,
            estimated_cost_usd: charge.cost_usd,
            turn: request_number,
        };
        let home = services.settings.home();
        if let Err(error) = home.record_spend(&record) {
            services.hub.warn_once(format!("Could not write {}: {error}", home.usage_log_path().display()));
        }
        services.host_files.board.update(|status| {
            status.usage_last_request = charge.usage;
            status.estimated_cost_usd_last = charge.cost_usd;
        });
    }
}

#[async_trait]
impl Model for Metered {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let spares = &self.scope.turn.spares;
        let others = spares.behind(&self.chosen, || self.usable_spares());
        if others.is_empty() {
            return Charged(self.clone()).reply(request, on_delta).await;
        }
        let candidate = |chosen: &Arc<ChosenModel>| Candidate {
            name: chosen.title(),
            model: Arc::new(Charged(Self { chosen: chosen.clone(), ..self.clone() })),
        };
        let retry_for = Duration::from_secs(self.scope.settings().current().settings().retry_for_sec);
        let fallback =
            Fallback::new(candidate(&self.chosen), others.iter().map(candidate).collect(), retry_for);
        let models = [vec![self.chosen.clone()], others].concat();
        let in_use = self.in_use();
        let fallback =
            fallback.starting_at(models.iter().position(|model| Arc::ptr_eq(model, &in_use)).unwrap_or(0));
        let outcome = fallback.reply(request, on_delta).await;
        spares.set_in_use(&self.chosen, models[fallback.current()].clone());
        outcome
    }

    async fn cache_expiring(&self, request: Request<'_>) {
        self.in_use().client.cache_expiring(request).await;
    }
}

#[async_trait]
impl Model for Charged {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        let Self(model) = self;
        let Scope { services, conversation, .. } = &model.scope;
        let within_budget = || model.check_budget().map_err(|halt| ModelError::Budget(halt.message));
        // Every step of every agent passes here, so this is where a slow view holds the work up.
        services.hub.room().await;
        within_budget()?;
        limits::check_prompt_spend(&model.scope, request.purpose).await.map_err(ModelError::Budget)?;
        let mut request_number = 0;
        services.host_files.board.update(|status| {
            if request.purpose != Purpose::KeepWarm {
                status.turn += 1;
                status.state = format!("thinking (turn {})", status.turn);
            }
            request_number = status.turn;
        });
        // Failed attempts are billed too, so a long outage can reach a ceiling.
        let (refusals, mut refused) = mpsc::channel(1);
        let mut watch = |delta| {
            if let Delta::Charge(charge) = &delta {
                model.record(request.purpose, request_number, charge);
            }
            if let Delta::Retry(_) = &delta
                && let Err(refusal) = within_budget()
            {
                let _ = refusals.try_send(refusal);
            }
            on_delta(delta);
        };
        let reply = tokio::select! {
            biased;
            Some(refusal) = refused.recv() => return Err(refusal),
            reply = model.chosen.client.reply(request, &mut watch) => reply?,
        };
        // The first request overlaps with the copying, but no call may be judged on half a tree.
        services.verification.wait_for_copy(&model.scope.turn.cancel).await;
        // A headless run ends with its first answer, and has no use for the window.
        if services.hub.is_watched() || reply.calls().next().is_some() {
            services.models.ask_for_window(&model.chosen, Moment::AfterReply).await;
        }
        announce::status(services, conversation);
        Ok(reply)
    }
}
