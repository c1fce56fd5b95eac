//! Every request goes through here, so none escapes the budget or the record of spend.

use std::sync::Arc;

use nur_agent::Halt;
use nur_endpoint::{ChosenModel, Moment};
use nur_home::SpendRecord;
use nur_model::{Delta, Model, ModelError, Purpose, Reply, Request, async_trait};
use nur_protocol::StopReason;
use nur_session::Spend;
use nur_state::announce;

use crate::{limits, scope::Scope};

/// A model whose requests are charged to a turn and its conversation.
#[derive(Clone)]
pub struct Metered {
    pub chosen: Arc<ChosenModel>,
    pub(crate) scope: Scope,
}

/// The main model. Where the settings fall short, the server or the person is asked first.
pub async fn set_up_model(scope: &Scope) -> Result<Metered, Halt> {
    if let Ok(model) = Metered::new(scope, None) {
        return Ok(model);
    }
    scope.turn.interruptible(nur_login::complete_setup(scope.login())).await??;
    Metered::new(scope, None)
}

impl Metered {
    /// The main model, or with `name` another at the same endpoint.
    pub(crate) fn new(scope: &Scope, name: Option<&str>) -> Result<Self, Halt> {
        Ok(Self { chosen: scope.services.model(name, scope.conversation.id())?, scope: scope.clone() })
    }

    pub(crate) fn check_budget(&self) -> Result<(), Halt> {
        let Scope { services, conversation, .. } = &self.scope;
        let ceilings = services.ceilings();
        if let Some(refusal) =
            ceilings.refuse_unpriced(self.chosen.name()).filter(|_| self.chosen.price.is_none())
        {
            return Err(Halt::invalid(refusal));
        }
        let mut spend = conversation.journal().spend();
        spend += services.verification.spent_elsewhere();
        match ceilings.exceeded_by(&spend) {
            Some(exceeded) => Err(Halt::new(
                StopReason::Budget,
                exceeded.message(services.hub.is_watched(), conversation.id()),
            )),
            None => Ok(()),
        }
    }

    fn record(&self, purpose: Purpose, request_number: u32, Reply { usage, response_id, .. }: &Reply) {
        let Scope { services, conversation, turn, .. } = &self.scope;
        let cost = self.chosen.price.map(|price| price.cost(usage));
        *turn.spend.lock() += Spend::of_request(*usage, cost);
        services.verification.add_spend(nur_session::Spend::of_request(*usage, cost));
        let journalled = conversation.journal().add_request(purpose, self.chosen.name(), *usage, cost);
        journalled.unwrap_or_else(|error| services.hub.warn_once(error));
        let record = SpendRecord {
            ts: jiff::Timestamp::now(),
            session_id: conversation.id().into(),
            provider: self.chosen.destination().id().into(),
            model: self.chosen.name().into(),
            project: services.settings.current().config.project().to_string_lossy().into(),
            purpose: purpose.as_str().into(),
            response_id: response_id.clone(),
            usage: *usage,
            estimated_cost_usd: cost,
            turn: request_number,
        };
        let home = services.settings.home();
        if let Err(error) = home.record_spend(&record) {
            services.hub.warn_once(format!("Could not write {}: {error}", home.usage_log_path().display()));
        }
        services.host_files.board.update(|status| {
            status.usage_last_request = *usage;
            status.estimated_cost_usd_last = cost;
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
        let Scope { services, conversation, .. } = &self.scope;
        // Every step of every agent passes here, so this is where a slow view holds the work up.
        services.hub.room().await;
        self.check_budget().map_err(|halt| ModelError::Budget(halt.message))?;
        limits::check_prompt_spend(&self.scope).await.map_err(ModelError::Budget)?;
        let mut request_number = 0;
        services.host_files.board.update(|status| {
            status.turn += 1;
            status.state = format!("thinking (turn {})", status.turn);
            request_number = status.turn;
        });
        let reply = self.chosen.client.reply(request, on_delta).await?;
        self.record(request.purpose, request_number, &reply);
        // The first request overlaps with the copying, but no call may be judged on half a tree.
        services.verification.wait_for_copy(&self.scope.turn.cancel).await;
        // A headless run ends with its first answer, and has no use for the window.
        if services.hub.is_watched() || reply.calls().next().is_some() {
            services.models.ask_for_window(&self.chosen, Moment::AfterReply).await;
        }
        announce::status(services, conversation);
        Ok(reply)
    }
}
