//! A project may always tighten, and loosens only with consent. This is the one place that says
//! which is which.

mod consent;
mod scripts;
mod term;

use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::{
    consent::Saved,
    term::{Owner, Places, Request},
};
pub use self::{
    consent::{Consent, Whose},
    term::Term,
};
use crate::{DEFAULT_PROMPT_COST_USD, DEFAULT_WINDOW, Mode, Settings, read::Entry, schema::Trust};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    AtOnce,
    NeedsConsent,
    Refused,
}

pub(crate) fn standing(entry: &Entry, settings: &Settings) -> Standing {
    let new = &entry.value;
    let now = (entry.key.get)(settings);
    let tightens = match entry.key.trust {
        Trust::Always => true,
        Trust::Consent => false,
        Trust::Never => return Standing::Refused,
        Trust::Lower => now.is_null() || new.as_f64() <= now.as_f64(),
        Trust::Turns => *new == now || is_under(new, settings.turn_limit(settings.mode).into()),
        Trust::PromptCost => {
            *new == now || is_under(new, settings.max_prompt_cost_usd.unwrap_or(DEFAULT_PROMPT_COST_USD))
        }
        Trust::Window => new.as_u64() <= now.as_u64().or(Some(DEFAULT_WINDOW)),
        Trust::OutputLimit => {
            let size = |limit: Option<u64>| limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX);
            size(new.as_u64()) <= size(now.as_u64().or(Some(settings.tool_result_max_chars as u64)))
        }
        Trust::Only(tight) => *new == tight || *new == now,
        Trust::Latch if now == true && *new == false => return Standing::Refused,
        Trust::Latch => true,
        Trust::Subset => now.as_array().is_none_or(|now| elements(new).all(|name| now.contains(name))),
        Trust::Mode => match Mode::deserialize(new) {
            Ok(Mode::Yolo) | Err(_) => return Standing::Refused,
            Ok(mode) => {
                permissiveness(mode).iter().zip(permissiveness(settings.mode)).all(|(new, now)| *new <= now)
            }
        },
    };
    if tightens { Standing::AtOnce } else { Standing::NeedsConsent }
}

/// 0 is no limit, for both.
fn is_under(new: &Value, ceiling: f64) -> bool {
    new.as_f64().is_some_and(|new| new != 0.0 && (ceiling == 0.0 || new <= ceiling))
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// For reading, editing, a read-only command, another command and what is outside the project:
/// 0 refuses, 1 asks, and higher runs more. Commands in a project's `plan` rank with ones that
/// ask, which `Config::plan_asks` makes them do.
fn permissiveness(mode: Mode) -> [u8; 5] {
    match mode {
        Mode::Plan => [2, 0, 2, 1, 0],
        Mode::Never => [1, 1, 1, 1, 1],
        Mode::Manual => [2, 1, 2, 1, 1],
        Mode::AutoEdit => [2, 1, 2, 2, 1],
        Mode::AcceptEdits => [2, 2, 2, 1, 1],
        Mode::Auto | Mode::OnFailure => [2, 2, 2, 3, 2],
        Mode::Yolo => [3, 3, 3, 4, 3],
    }
}
