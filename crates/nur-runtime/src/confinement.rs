//! How far commands are confined.

use nur_config::Mode;
use nur_model::ToolError;
use nur_permissions::Confinement;

use crate::session::Session;

impl Session {
    pub(crate) fn sandboxed(&self) -> bool {
        self.settings().sandbox.enabled && self.mode() != Mode::Yolo
    }

    pub(crate) async fn confinement(&self, _: &str, _: bool) -> Result<Confinement, ToolError> {
        Ok(if self.sandboxed() { Confinement::Full } else { Confinement::Off })
    }
}
