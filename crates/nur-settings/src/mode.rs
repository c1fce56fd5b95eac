//! The mode, which the settings, the protocol and the rules each have a type for.

use nur_protocol::Mode;

pub fn session_mode(mode: nur_config::Mode) -> Mode {
    match mode {
        nur_config::Mode::Plan => Mode::Plan,
        nur_config::Mode::Never => Mode::Never,
        nur_config::Mode::Manual => Mode::Manual,
        nur_config::Mode::AutoEdit => Mode::AutoEdit,
        nur_config::Mode::AcceptEdits => Mode::AcceptEdits,
        nur_config::Mode::Auto => Mode::Auto,
        nur_config::Mode::OnFailure => Mode::OnFailure,
        nur_config::Mode::Yolo => Mode::Yolo,
    }
}

pub fn policy_mode(mode: Mode) -> nur_permissions::Mode {
    match mode {
        Mode::Plan => nur_permissions::Mode::Plan,
        Mode::Never => nur_permissions::Mode::Never,
        Mode::Manual => nur_permissions::Mode::Manual,
        Mode::AutoEdit => nur_permissions::Mode::AutoEdit,
        Mode::AcceptEdits => nur_permissions::Mode::AcceptEdits,
        Mode::Auto => nur_permissions::Mode::Auto,
        Mode::OnFailure => nur_permissions::Mode::OnFailure,
        Mode::Yolo => nur_permissions::Mode::Yolo,
    }
}

pub fn all_modes() -> Vec<Mode> {
    nur_config::Mode::ALL.iter().copied().map(session_mode).collect()
}

/// The names of the levels of `reasoning_effort`.
pub fn all_efforts() -> Vec<String> {
    nur_config::Effort::ALL.iter().map(ToString::to_string).collect()
}
