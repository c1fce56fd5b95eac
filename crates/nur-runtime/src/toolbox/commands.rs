//! `/todos` and `/jobs`.

use std::sync::Arc;

use nur_agent::Halt;
use nur_model::Details;
use nur_protocol::Event;

use crate::{
    commands::{invalid, misuse, subcommand},
    gate::Caller,
    session::Session,
    view::{code, table},
};

pub(crate) async fn todos(session: &Arc<Session>, _: &str) -> Result<(), Halt> {
    match session.todos() {
        items if items.is_empty() => session.inform("There are no tasks."),
        items => session.emit(Event::Show { details: Details::Todos { items } }),
    }
    Ok(())
}

pub(crate) async fn jobs(session: &Arc<Session>, arguments: &str) -> Result<(), Halt> {
    let shell = session.tools.kit(session, &Caller::main(session)).shell.clone();
    let ((action, id), jobs) = (subcommand(arguments), shell.jobs());
    match (action.as_str(), id.parse()) {
        ("", _) if jobs.is_empty() => session.inform("There are no background jobs."),
        ("", _) => {
            let rows = jobs
                .into_iter()
                .map(|job| [job.id.to_string(), job.ending.unwrap_or("running".into()), code(job.command)]);
            session.report(table(["Job", "State", "Command"], rows));
        }
        ("stop" | "kill", Ok(id)) => {
            if !shell.stop_job(id).await {
                return Err(invalid(format!("There is no job {id}. /jobs lists them.")));
            }
            session.inbox.note(format!("The user stopped job {id}."));
            session.inform(format!("Stopped job {id}."));
        }
        _ => return Err(misuse("jobs")),
    }
    Ok(())
}
