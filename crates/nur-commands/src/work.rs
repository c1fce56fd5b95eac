//! `/todos` and `/jobs`.

use nur_agent::Halt;
use nur_model::{
    Details,
    markdown::{code, table},
};
use nur_protocol::Event;
use nur_runtime::Scope;

use crate::arguments::{Error, subcommand};

pub(crate) async fn todos(scope: &Scope, _: &str) -> Result<(), Error> {
    match scope.conversation.todos() {
        items if items.is_empty() => scope.hub().inform("There are no tasks."),
        items => scope.hub().emit(Event::Show { details: Details::Todos { items } }),
    }
    Ok(())
}

pub(crate) async fn jobs(scope: &Scope, arguments: &str) -> Result<(), Error> {
    let shell = scope.conversation.shell();
    let (action, id) = subcommand(arguments);
    let jobs = shell.jobs();
    match (action.as_str(), id.parse()) {
        ("", _) if jobs.is_empty() => scope.hub().inform("There are no background jobs."),
        ("", _) => {
            let rows = jobs
                .into_iter()
                .map(|job| [job.id.to_string(), job.ending.unwrap_or("running".into()), code(job.command)]);
            scope.hub().report(table(["Job", "State", "Command"], rows));
        }
        ("stop" | "kill", Ok(id)) => {
            if !shell.stop_job(id).await {
                return Err(Halt::invalid(format!("There is no job {id}. /jobs lists them.")).into());
            }
            scope.conversation.note(format!("The user stopped job {id}."));
            scope.hub().inform(format!("Stopped job {id}."));
        }
        _ => return Err(Error::Usage),
    }
    Ok(())
}
