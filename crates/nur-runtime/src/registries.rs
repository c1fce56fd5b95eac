//! Asking once whether commands may install packages, so that none waits for lunch to end.

use std::{fs, time::Duration};

use nur_model::Choice;
use nur_permissions::Decision;
use nur_rule::{ALL_PACKAGES, HOST_GROUPS, HostGroup};

use crate::scope::Scope;

/// The person may have walked away as soon as they sent the prompt.
const TIMEOUT: Duration = Duration::from_secs(120);

/// At the first use of `auto` at a terminal, in a project that has a package manifest.
pub(crate) async fn offer_once(scope: &Scope) {
    let services = &scope.services;
    if !(services.options.at_terminal
        && services.hub.is_watched()
        && services.settings.mode().runs_alone()
        && services.sandboxes.is_on())
    {
        return;
    }
    let resolved = services.settings.current();
    let Some(root) = &resolved.config.root else { return };
    if resolved.config.was_offered_registries() {
        return;
    }
    let names = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut used = names.filter_map(|name| HostGroup::of_manifest(name.to_str()?));
    let policy = scope.approver().policy();
    let would_ask = |host: &&str| policy.decide_connection(host, 443).decision == Decision::Ask;
    if !used.any(|group| group.hosts.iter().any(would_ask)) {
        return;
    }
    let rule = format!("net:@{ALL_PACKAGES}");
    let groups: Vec<_> = HOST_GROUPS.iter().map(|group| group.name).collect();
    let body = format!(
        "Otherwise an install waits for your answer. This allows the public registries of {}, in every project. \
         A command could upload to them too.",
        groups.join(", ")
    );
    let offers = [
        (true, Choice::new("Yes", format!("saves the rule {rule}"))),
        (false, Choice::new("No", "ask about each host")),
    ];
    let asking = services.hub.choose("May commands download packages without asking?", body, offers);
    let Ok(is_allowed) = tokio::time::timeout(TIMEOUT, asking).await else { return };
    let mut saved = resolved.config.mark_offered_registries();
    if is_allowed == Some(true) {
        saved = saved.and(resolved.config.save_approval(&rule));
    }
    saved
        .map_err(Into::into)
        .and_then(|()| services.settings.reload())
        .unwrap_or_else(|error| services.hub.warn(error));
}
