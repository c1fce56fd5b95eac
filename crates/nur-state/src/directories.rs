//! The directories that the person added, which a conversation keeps for when it is resumed.

use std::{collections::BTreeSet, path::PathBuf};

use nur_agent::Halt;
use nur_session::Key;

use crate::{conversation::Conversation, services::Services};

const ADDED: Key<BTreeSet<PathBuf>> = Key::new("added_directories");

pub fn store(services: &Services, conversation: &Conversation) -> Result<(), Halt> {
    let added = services.settings.added_directories();
    if added.is_empty() { Ok(()) } else { conversation.journal().set(ADDED, &added).map_err(Halt::error) }
}

/// Names each one, so that resuming opens nothing unseen.
pub fn restore(Services { settings, hub, .. }: &Services, conversation: &Conversation) {
    let stored = conversation.journal().get(ADDED).unwrap_or_default();
    for path in stored.difference(&settings.added_directories()) {
        let name = settings.places().abbreviate(path);
        // A link in its place would lead to a directory that the person never chose.
        if !path.canonicalize().is_ok_and(|real| real == *path) {
            hub.warn(format!("{name} was added to this session, and is no longer there."));
        } else if let Err(error) = settings.add_directory(path) {
            hub.warn(error);
        } else {
            hub.inform(format!("This session may also work in {name}, which you added to it."));
        }
    }
}
