//! How much of a result the model is shown, and which secrets are taken out of it.

use std::{path::PathBuf, sync::Arc};

use nur_gate::Results;
use nur_model::{OutputClass, ToolOutput};
use nur_secrets::Secrets;
use nur_settings::LiveSettings;

use crate::{conversation::Conversation, services::Services};

/// However full the window is, a result may be this long.
const MIN_LIMIT: usize = 5_000;
/// At about four characters a token, this gives one result a quarter of the room that is left.
const CHARS_PER_FREE_TOKEN: u64 = 1;

pub struct SessionResults {
    pub services: Arc<Services>,
    pub conversation: Arc<Conversation>,
    /// As a subagent has, which the main conversation does not fill.
    pub has_own_window: bool,
}

/// Where a result that is cut short is saved whole. Older ones make room for it.
pub fn saved_results(settings: &LiveSettings, session_id: &str) -> PathBuf {
    let results = nur_home::SavedResults::new(&settings.places().data_home);
    results.trim();
    results.directory(session_id)
}

impl Results for SessionResults {
    fn secrets(&self) -> Option<Secrets> {
        Some(self.services.settings.current().secrets().clone())
    }

    fn max_chars(&self, class: OutputClass) -> Option<usize> {
        let resolved = self.services.settings.current();
        let limits = &resolved.settings().output_limits;
        let own = match class {
            OutputClass::Instructions => return None,
            OutputClass::Read => limits.read,
            OutputClass::Subagent => limits.subagent,
            OutputClass::Shell => limits.shell,
            OutputClass::Web => limits.web,
            OutputClass::Search => limits.search,
            OutputClass::List => limits.list,
            OutputClass::Edit | OutputClass::Other => limits.other,
        };
        let limit =
            Some(own.unwrap_or(resolved.settings().tool_result_max_chars)).filter(|limit| *limit > 0)?;
        let model = self.services.model(None, self.conversation.id()).ok();
        let Some(model) = model.filter(|_| class != OutputClass::Subagent) else { return Some(limit) };
        let used = if self.has_own_window { 0 } else { self.conversation.context_tokens() };
        let room = self.services.window_of(&model).saturating_sub(used) * CHARS_PER_FREE_TOKEN;
        Some(limit.min((room as usize).max(MIN_LIMIT)))
    }

    fn shorten(&self, output: ToolOutput, max_chars: usize) -> ToolOutput {
        nur_tools::limit_output(
            output,
            max_chars,
            &saved_results(&self.services.settings, self.conversation.id()),
        )
    }
}
