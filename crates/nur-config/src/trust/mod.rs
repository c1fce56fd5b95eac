//! A project may always tighten, and loosens only with consent. This is the one place that says
//! which is which.

mod consent;
mod scripts;

use serde::Deserialize;
use serde_json::Value;

pub use self::consent::{Consent, Term};
use crate::{DEFAULT_WINDOW, Mode, Settings, read::Entry};

/// What a project's file may do with a setting.
#[derive(Clone, Copy)]
pub(crate) enum Trust {
    /// Any value applies at once: it only tightens, or only changes the display.
    Always,
    Consent,
    /// Only the user may set it.
    Never,
    /// A value no higher than the present one applies at once.
    Lower,
    /// As `Lower`, where an unset value is the default window.
    Window,
    /// As `Lower`, where 0 is no limit and an unset class has the general limit.
    OutputLimit,
    /// This value applies at once.
    Only(bool),
    /// A project can turn it on, and never off.
    Latch,
    /// A list that adds nothing to the present one applies at once.
    Subset,
    /// A mode that is no looser in any respect applies at once, and `yolo` never does.
    Mode,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    AtOnce,
    NeedsConsent,
    Refused,
}

pub(crate) fn standing(entry: &Entry, settings: &Settings) -> Standing {
    let (new, now) = (&entry.value, (entry.key.get)(settings));
    let tightens = match entry.key.trust {
        Trust::Always => true,
        Trust::Consent => false,
        Trust::Never => return Standing::Refused,
        Trust::Lower => now.is_null() || new.as_f64() <= now.as_f64(),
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
            Ok(mode) => freedoms(mode).iter().zip(freedoms(settings.mode)).all(|(new, now)| *new <= now),
        },
    };
    if tightens { Standing::AtOnce } else { Standing::NeedsConsent }
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// For reading, editing, a read-only command, another command and what is outside the project:
/// 0 refuses, 1 asks, and higher runs more. Commands in a project's `plan` rank with ones that
/// ask, which [`Config::plan_asks`](crate::Config::plan_asks) makes them do.
fn freedoms(mode: Mode) -> [u8; 5] {
    match mode {
        Mode::Plan => [2, 0, 2, 1, 0],
        Mode::Never => [1, 1, 1, 1, 1],
        Mode::Manual => [2, 1, 2, 1, 1],
        Mode::AutoEdit => [2, 1, 2, 2, 1],
        Mode::Auto | Mode::OnFailure => [2, 2, 2, 3, 2],
        Mode::Yolo => [3, 3, 3, 4, 3],
    }
}
