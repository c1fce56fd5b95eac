//! Every request goes through here, so none escapes the record of spend.

use std::sync::Arc;

use nur_home::SpendRecord;
use nur_model::{Delta, Model, ModelError, Purpose, Reply, Request, async_trait};

use crate::{endpoint::ChosenModel, session::Session, window::Moment};

pub(crate) struct Metered {
    pub session: Arc<Session>,
    pub chosen: Arc<ChosenModel>,
}

#[async_trait]
impl Model for Metered {
    async fn reply(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, ModelError> {
        self.session.check_budget(&self.chosen).map_err(|halt| ModelError::Budget(halt.message))?;
        let mut turn = 0;
        self.session.host_files.board.update(|status| {
            status.turn += 1;
            status.state = format!("thinking (turn {})", status.turn);
            turn = status.turn;
        });
        let reply = self.chosen.client.reply(request, on_delta).await?;
        self.record(request.purpose, turn, &reply);
        // A headless run ends with its first answer, and has no use for the window.
        if self.session.attended || reply.calls().next().is_some() {
            self.session.ask_for_window(&self.chosen, Moment::AfterReply).await;
        }
        Ok(reply)
    }
}

impl Metered {
    fn record(&self, purpose: Purpose, turn: u32, Reply { usage, response_id, .. }: &Reply) {
        let (session, options) = (&self.session, self.chosen.client.options());
        let cost = self.chosen.price.map(|price| price.cost(usage));
        {
            let outcome = &mut session.work.lock().outcome;
            outcome.usage += *usage;
            outcome.cost_usd = outcome.cost_usd.zip(cost).map(|(so_far, cost)| so_far + cost);
        }
        let journalled = session.journal.lock().add_request(purpose, &options.model, *usage, cost);
        journalled.unwrap_or_else(|error| session.warn_once(error));
        let record = SpendRecord {
            ts: jiff::Timestamp::now(),
            session_id: session.id(),
            provider: options.provider_id.clone(),
            model: options.model.clone(),
            project: session.root().to_string_lossy().into(),
            purpose: purpose.as_str().into(),
            response_id: response_id.clone(),
            usage: *usage,
            estimated_cost_usd: cost,
            turn,
        };
        if let Err(error) = session.home.record_spend(&record) {
            session
                .warn_once(format!("Could not write {}: {error}", session.home.usage_log_path().display()));
        }
        session
            .host_files
            .board
            .update(|status| (status.usage_last_request, status.estimated_cost_usd_last) = (*usage, cost));
        session.announce_status();
    }
}
