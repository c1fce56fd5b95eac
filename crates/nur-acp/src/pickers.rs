//! The session's mode, model and effort, as the config options that an editor draws pickers for.

use agent_client_protocol::v1::schema::{self as acp, SessionConfigOptionCategory as Category};
use nur_model::Choice;
use nur_protocol::{Mode, Op, SessionInfo, Status};

const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "effort";

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Pickers {
    mode: Mode,
    model: String,
    effort: String,
    modes: Vec<Mode>,
    /// Empty until the provider has listed them.
    pub(crate) models: Vec<Choice>,
    efforts: Vec<String>,
}

impl Pickers {
    pub(crate) fn new(info: &SessionInfo) -> Self {
        Self { modes: info.modes.clone(), efforts: info.efforts.clone(), ..Self::default() }
    }

    pub(crate) fn follow(&mut self, status: &Status) {
        self.mode = status.mode;
        self.model.clone_from(&status.model);
        self.effort.clone_from(&status.effort);
    }

    /// Takes a choice, and returns what tells the session of it. The error is for the person.
    pub(crate) fn set(&mut self, id: &str, value: &str) -> Result<Op, String> {
        match id {
            MODE => self.set_mode(value),
            EFFORT if self.efforts.iter().any(|effort| effort == value) => {
                self.effort = value.into();
                Ok(Op::SetEffort(value.into()))
            }
            EFFORT => Err(format!("There is no effort `{value}`; choose from {}.", self.efforts.join(", "))),
            MODEL if self.model_choices().iter().any(|model| model.label == value) => {
                self.model = value.into();
                Ok(Op::SetModel(value.into()))
            }
            MODEL => {
                Err(format!("The provider lists no model `{value}`. `/model {value}` tries it all the same."))
            }
            _ => Err(format!("There is no option `{id}`; choose from {MODE}, {MODEL}, {EFFORT}.")),
        }
    }

    pub(crate) fn set_mode(&mut self, name: &str) -> Result<Op, String> {
        let Some(mode) = name.parse().ok().filter(|mode| self.modes.contains(mode)) else {
            let names: Vec<_> = self.modes.iter().map(Mode::to_string).collect();
            return Err(format!("There is no mode `{name}`; choose from {}.", names.join(", ")));
        };
        self.mode = mode;
        Ok(Op::SetMode(mode))
    }

    /// For an editor that knows no config options.
    pub(crate) fn mode_state(&self) -> acp::SessionModeState {
        let describe = |mode: &Mode| {
            acp::SessionMode::new(mode.to_string(), mode.to_string()).description(mode.summary().to_owned())
        };
        acp::SessionModeState::new(self.mode.to_string(), self.modes.iter().map(describe).collect())
    }

    pub(crate) fn options(&self) -> Vec<acp::SessionConfigOption> {
        let modes = self.modes.iter().map(|mode| Choice::new(mode.to_string(), mode.summary())).collect();
        let efforts = self.efforts.iter().map(|effort| Choice::new(effort, "")).collect();
        [
            select(MODE, "Mode", Category::Mode, &self.mode.to_string(), modes),
            select(MODEL, "Model", Category::Model, &self.model, self.model_choices()),
            select(EFFORT, "Effort", Category::ThoughtLevel, &self.effort, efforts),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The model in use is always among them.
    fn model_choices(&self) -> Vec<Choice> {
        let is_listed = self.model.is_empty() || self.models.iter().any(|model| model.label == self.model);
        (!is_listed)
            .then(|| Choice::new(&self.model, ""))
            .into_iter()
            .chain(self.models.iter().cloned())
            .collect()
    }
}

/// `None` if there is nothing to choose from.
fn select(
    id: &'static str,
    name: &str,
    category: Category,
    current: &str,
    choices: Vec<Choice>,
) -> Option<acp::SessionConfigOption> {
    let value = |Choice { label, detail, .. }| {
        acp::SessionConfigSelectOption::new(label.clone(), label)
            .description(Some(detail).filter(|text| !text.is_empty()))
    };
    let values: Vec<_> = choices.into_iter().map(value).collect();
    (!values.is_empty())
        .then(|| acp::SessionConfigOption::select(id, name, current.to_owned(), values).category(category))
}
