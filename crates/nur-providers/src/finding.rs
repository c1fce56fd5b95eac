use serde::Serialize;

/// The outcome of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub health: Health,
    pub check: &'static str,
    pub observed: String,
    /// Empty if all is well.
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Good,
    /// It works, but could work better.
    Advice,
    Fault,
}

impl Health {
    /// A short label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Good => "ok",
            Self::Advice => "note",
            Self::Fault => "FAIL",
        }
    }
}

impl Finding {
    pub fn good(check: &'static str, observed: impl Into<String>) -> Self {
        Self { health: Health::Good, check, observed: observed.into(), fix: String::new() }
    }

    pub fn advice(check: &'static str, observed: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { health: Health::Advice, fix: fix.into(), ..Self::good(check, observed) }
    }

    pub fn fault(check: &'static str, observed: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { health: Health::Fault, ..Self::advice(check, observed, fix) }
    }
}
