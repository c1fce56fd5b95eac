//! What nur remembers of the user's decisions, kept in `state/`, apart from files that people edit.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{Config, Error, Origin, Rule, files, trust::Term};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UserState {
    /// Saved `net:` rules.
    approvals: Vec<String>,
    /// The Flux-CLI file whose `yolo` the user has confirmed.
    pub(crate) yolo: Option<PathBuf>,
    skills: BTreeMap<String, bool>,
    /// Whether the user has been asked to allow the public package registries.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    offered_registries: bool,
    /// Consent to the user's own files of other products.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) consented: Vec<Term>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) declined: BTreeSet<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectState {
    approvals: Vec<String>,
    pub(crate) consented: Vec<Term>,
    /// The digests of terms that the user has refused, and is not asked about again.
    pub(crate) declined: BTreeSet<String>,
}

impl Config {
    fn user_state_path(&self) -> PathBuf {
        self.data_home.join("state/user.json")
    }

    fn project_state_path(&self) -> PathBuf {
        let id = blake3::hash(self.project().as_os_str().as_encoded_bytes()).to_hex();
        self.data_home.join(format!("state/projects/{}.json", &id[..32]))
    }

    /// State only ever loosens, so one that cannot be read counts as empty.
    pub(crate) fn read_state(&mut self) -> (UserState, ProjectState) {
        let user = files::read_json(&self.user_state_path()).map_err(|error| self.warnings.push(error));
        let project = files::read_json(&self.project_state_path()).map_err(|error| self.warnings.push(error));
        (user.unwrap_or_default(), project.unwrap_or_default())
    }

    pub(crate) fn apply_state(&mut self, user: UserState, project: ProjectState) {
        let saved =
            [(user.approvals, self.user_state_path()), (project.approvals, self.project_state_path())];
        for (rules, path) in saved {
            let origin = Origin::file(&path, false);
            self.saved_approvals.extend(rules.into_iter().map(|text| Rule {
                text,
                origin: origin.clone(),
                path_glob: None,
            }));
        }
        self.settings.permissions.allow.extend(self.saved_approvals.iter().cloned());
        let inactive = &mut self.settings.skills.inactive;
        inactive.retain(|name| !user.skills.contains_key(name));
        inactive.extend(user.skills.into_iter().filter(|(_, active)| !active).map(|(name, _)| name));
    }

    pub(crate) fn update_project_state(&self, change: impl FnOnce(&mut ProjectState)) -> Result<(), Error> {
        files::update_json(&self.project_state_path(), change)
    }

    pub(crate) fn update_user_state(&self, change: impl FnOnce(&mut UserState)) -> Result<(), Error> {
        files::update_json(&self.user_state_path(), change)
    }

    fn update_approvals(&self, rule: &str, change: impl FnOnce(&mut Vec<String>)) -> Result<(), Error> {
        if rule.starts_with("net:") {
            self.update_user_state(|state| change(&mut state.approvals))
        } else {
            self.update_project_state(|state| change(&mut state.approvals))
        }
    }

    /// Saves an allow rule for this project, or a `net:` rule for every project.
    pub fn save_approval(&self, rule: &str) -> Result<(), Error> {
        self.update_approvals(rule, |rules| {
            rules.retain(|saved| saved != rule);
            rules.push(rule.into());
        })
    }

    pub fn forget_approval(&self, rule: &str) -> Result<(), Error> {
        self.update_approvals(rule, |rules| rules.retain(|saved| saved != rule))
    }

    /// Lets the file in [`unconfirmed_yolo`](Self::unconfirmed_yolo) select that mode from now on.
    pub fn confirm_yolo(&self) -> Result<(), Error> {
        let file = self.unconfirmed_yolo.as_ref().and_then(Origin::path);
        self.update_user_state(|state| state.yolo = file.map(PathBuf::from).or(state.yolo.take()))
    }

    pub fn was_offered_registries(&self) -> bool {
        files::read_json(&self.user_state_path()).is_ok_and(|state: UserState| state.offered_registries)
    }

    pub fn mark_offered_registries(&self) -> Result<(), Error> {
        self.update_user_state(|state| state.offered_registries = true)
    }

    /// Decides whether a skill is in `skills.inactive`, whatever the files say.
    pub fn set_skill_active(&self, name: &str, active: bool) -> Result<(), Error> {
        self.update_user_state(|state| {
            state.skills.insert(name.into(), active);
        })
    }
}
