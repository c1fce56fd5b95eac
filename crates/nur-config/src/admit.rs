//! Leaving in each layer only the entries that may apply.

use crate::{
    Config, Consent, Diagnostic, Mode, Product, Settings, Whose,
    apply::apply,
    state::{ProjectState, UserState},
    trust::{Places, Request, Saved, Standing, standing},
};

/// Weighs each entry that needs consent against the settings before it, and removes those that wait.
pub(crate) fn admit(config: &mut Config, user: &UserState, project: &ProjectState) -> Result<(), Diagnostic> {
    let mut settings = Settings::default();
    let mut users_mode = settings.mode;
    let mut standings = Vec::new();
    let mut requests = Vec::new();
    for layer in &config.layers {
        for entry in &layer.entries {
            let standing = if layer.needs_consent() { standing(entry, &settings) } else { Standing::AtOnce };
            match standing {
                Standing::AtOnce => apply(&mut settings, layer, entry, &config.env, &mut Vec::new())?,
                Standing::NeedsConsent => requests.push(Request { layer, entry }),
                Standing::Refused => {
                    let message =
                        format!("a project can never set `{}` to {}; ignored", entry.key.path, entry.value);
                    config.warnings.push(Diagnostic::new(entry.origin.clone(), message));
                }
            }
            standings.push(standing);
        }
        if !layer.origin.in_project() {
            users_mode = settings.mode;
        }
    }
    config.plan_asks =
        matches!(users_mode, Mode::Manual | Mode::AutoEdit | Mode::AcceptEdits) && !config.overrides.trust;

    // The user's layers come first, so the two lists of answers line up with `requests`.
    let (own, projects) =
        requests.split_at(requests.partition_point(|request| !request.layer.origin.in_project()));
    let places = config.trust_places();
    let saved = Saved {
        consented: user.consented.iter().chain(&project.consented).collect(),
        declined: user.declined.iter().chain(&project.declined).collect(),
        trusts_all: config.overrides.trust,
    };
    let own = Consent::weigh(Whose::User, &places, own, &saved);
    let projects = Consent::weigh(Whose::Project, &places, projects, &saved);
    config.own_consent = own.consent;
    config.consent = projects.consent;
    config.project_agents = projects.agents;

    let mut granted = own.granted.into_iter().chain(projects.granted);
    let mut kept = standings.into_iter().map(|standing| match standing {
        Standing::AtOnce => true,
        Standing::NeedsConsent => granted.next() == Some(true),
        Standing::Refused => false,
    });
    for layer in &mut config.layers {
        layer.entries.retain(|_| kept.next() == Some(true));
    }
    Ok(())
}

impl Config {
    pub(crate) fn trust_places(&self) -> Places<'_> {
        let reads_claude = self.settings.read_settings_of.contains(&Product::Claude);
        Places { root: self.workspace(), home: self.env.home(), dirs: self.project_dirs(), reads_claude }
    }
}
