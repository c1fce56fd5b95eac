//! The side of a check that runs in a scratch copy.

use std::path::Path;

use nur_agent::Halt;
use nur_checks::CheckResult;
use nur_gate::Gate;
use nur_hub::Role;
use nur_protocol::{Event, event_queue};
use nur_task::ScratchCheck;

/// Nobody can be asked here. What the person has already allowed this check is allowed again.
pub async fn run_with_earlier_answers(
    gate: &Gate,
    check: &ScratchCheck,
    directory: &Path,
) -> Result<CheckResult, Halt> {
    let hub = &gate.approver.hub;
    let (sender, mut events) = event_queue();
    hub.add_view(sender, Role::Person);
    let answering = async {
        while let Some(event) = events.recv().await {
            if let Event::Ask { id, question } = event {
                hub.answer(id, check.answer(&question));
            }
        }
        Err(Halt::interrupted())
    };
    tokio::select! {
        result = nur_checks::run(gate, &check.command, directory, &gate.approver.cancel) => result,
        ended = answering => ended,
    }
}
