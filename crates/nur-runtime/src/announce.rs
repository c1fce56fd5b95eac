//! Telling the view, and the host files, how the session stands.

use nur_config::Mode;
use nur_context::InstructionFiles;
use nur_home::Pricing;
use nur_protocol::{Event, SessionInfo, Status};

use crate::session::Session;

impl Session {
    /// At start-up, and whenever another journal takes this one's place.
    pub(crate) fn announce_session(&self) {
        let instructions = InstructionFiles::new(self.places.clone()).at_start().into_iter().flatten();
        self.emit(Event::Session(SessionInfo {
            session_id: self.id(),
            cwd: self.places.cwd.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            files: self.settings_files().into_iter().chain(instructions.map(|file| file.source)).collect(),
            modes: Mode::ALL.iter().map(Mode::to_string).collect(),
        }));
        self.host_files
            .board
            .update(|status| *status = nur_home::Status { state: "idle".into(), ..Default::default() });
        self.announce_status();
    }

    pub(crate) fn announce_completions(&self) {
        self.emit(Event::Completions { commands: self.commands(), mentions: self.mcp.mentions() });
    }

    pub(crate) fn announce_status(&self) {
        let (status, session_id, chosen) = (self.status(), self.id(), self.chosen_model());
        let rates = chosen.as_ref().and_then(|model| model.price).map(|price| price.rates);
        self.host_files.board.update(|file| {
            (file.provider, file.model) = (status.provider.clone(), status.model.clone());
            (file.session_id, file.cwd) = (session_id, self.places.cwd.to_string_lossy().into());
            (file.usage_session, file.estimated_cost_usd_session) = (status.usage, status.cost_usd);
            file.pricing = Pricing {
                input_per_mtok_usd: rates.map(|rates| rates.input),
                output_per_mtok_usd: rates.map(|rates| rates.output),
            };
            let variables = chosen.iter().flat_map(|model| model.client.options().provider.key_variables);
            file.env_keys = ["NUR_API_KEY"].iter().chain(variables).map(ToString::to_string).collect();
        });
        self.emit(Event::Status(status));
    }

    pub(crate) fn status(&self) -> Status {
        let (chosen, spend) = (self.chosen_model(), self.journal.lock().spend());
        let options = chosen.as_ref().map(|model| model.client.options());
        Status {
            mode: self.mode().to_string(),
            provider: options.map(|options| options.provider_id.clone()).unwrap_or_default(),
            model: options.map(|options| options.model.clone()).unwrap_or_default(),
            sandboxed: self.sandboxed(),
            context_tokens: self.context_tokens(),
            context_window: chosen.as_ref().map_or(0, |model| self.window_of(model)),
            usage: spend.usage,
            cost_usd: spend.cost_usd(),
            display_cost: self.settings().display_cost,
        }
    }
}
