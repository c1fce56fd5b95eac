//! Starting a session on a thread of its own, so that nothing it does holds up a view.

use std::{sync::Arc, thread};

use nur_agent::Halt;
use nur_hub::{Hub, Role};
use nur_protocol::{Connection, OpSender, event_queue, op_queue};
use nur_settings::{LiveSettings, Workspace};
use nur_state::{
    conversation::Conversation,
    resume::{self, Opening, Resume},
    services::{Options, Services},
};
use tokio::sync::mpsc;

use crate::{
    lifecycle,
    scope::{Command, Scope},
    serve::{self, Joiner},
};

/// As much as a main thread has, since parsers and walks of deep trees run here too.
const STACK_BYTES: usize = 8 << 20;
const MAX_WAITING_VIEWS: usize = 64;

/// How a session begins.
pub struct Launch {
    pub workspace: Workspace,
    pub commands: &'static [Command],
    pub resume: Resume,
    /// What the first view is. Others can join later.
    pub role: Role,
    /// Its listeners hear the session from its first event.
    pub hub: Hub,
    pub options: Options,
    pub brief: nur_until::Brief,
}

impl Launch {
    /// A new session, for a script.
    pub fn new(workspace: Workspace, commands: &'static [Command]) -> Self {
        Self {
            workspace,
            commands,
            resume: Resume::No,
            role: Role::Script,
            hub: Hub::default(),
            options: Options::default(),
            brief: nur_until::Brief::default(),
        }
    }
}

/// A session that is running.
pub struct Session {
    /// Its first view, whose first event is waiting already.
    pub view: Connection,
    pub lobby: Lobby,
    pub settings: LiveSettings,
}

/// Lets more views in. Like a view, it keeps the session alive until it is dropped.
#[derive(Clone)]
pub struct Lobby {
    ops: OpSender,
    joiners: mpsc::Sender<Joiner>,
}

impl Lobby {
    /// A view that is first told how the session stands. Its events close at once if the session has ended.
    pub fn join(&self, role: Role) -> Connection {
        let (sender, events) = event_queue();
        let _ = self.joiners.try_send(Joiner { events: sender, role });
        Connection { ops: self.ops.clone(), events }
    }
}

pub fn start(launch: Launch) -> Result<Session, Halt> {
    start_with(launch, lifecycle::open)
}

fn start_with<F: Future<Output = Scope> + Send + 'static>(
    launch: Launch,
    open: fn(Scope, Option<String>) -> F,
) -> Result<Session, Halt> {
    let Launch { workspace, commands, resume, role, hub, options, brief } = launch;
    let (sender, events) = event_queue();
    let hub = ClosingHub(hub);
    hub.0.add_view(sender, role);
    let Opening { journal, in_use } = resume::at_start(
        &workspace.sessions(),
        &workspace.config.cwd_in_project(),
        &resume,
        hub.0.is_watched(),
    )?;
    let services = Arc::new(Services::new(workspace, hub.0.clone(), options, brief));
    if matches!(resume, Resume::Session(_)) {
        services.verification.admit(journal.id())?;
    }
    let settings = services.settings.clone();
    let conversation = Conversation::new(&services, journal);
    let scope = Scope { services, commands, conversation: conversation.into(), turn: Arc::default() };
    lifecycle::greet(&scope);
    let opening = open(scope.clone(), in_use);

    let (ops, op_receiver) = op_queue();
    let (joiners, joiner_receiver) = mpsc::channel(MAX_WAITING_VIEWS);
    let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(executor) => {
            executor.block_on(serve::serve(scope, opening, op_receiver, joiner_receiver));
            // This drops what is left of the session, and with it the journal's lock.
            executor.shutdown_background();
            drop(hub);
        }
        Err(error) => hub.0.warn(format!("The session could not start: {error}")),
    };
    thread::Builder::new().name("session".into()).stack_size(STACK_BYTES).spawn(run).map_err(Halt::error)?;
    Ok(Session { view: Connection { ops: ops.clone(), events }, lobby: Lobby { ops, joiners }, settings })
}

/// However the session's thread ends, no view is left waiting.
struct ClosingHub(Hub);

impl Drop for ClosingHub {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// A session runs the program again to supervise its children. In such a run, this never returns.
pub fn become_helper_if_asked() {
    nur_sandbox::enter_if_asked();
    nur_process::become_warden_if_asked();
}

#[cfg(test)]
mod tests {
    use nur_protocol::{Event, Input, Op, StopReason};
    use nur_testkit::{Context, Reply};

    use super::*;

    fn launch(test: &Context) -> Launch {
        let env = test.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
        Launch::new(Workspace::open(&test.project, &env, &Default::default()).unwrap(), &[])
    }

    fn until(view: &mut Connection, is_last: impl Fn(&Event) -> bool) -> Vec<Event> {
        let mut seen = Vec::new();
        while !seen.last().is_some_and(&is_last) {
            seen.push(view.events.blocking_recv().unwrap());
        }
        seen
    }

    #[test]
    fn a_panic_while_opening_ends_the_session_with_an_error() {
        let test = Context::new();
        let Session { mut view, .. } =
            start_with(launch(&test), |_, _| async { panic!("on purpose") }).unwrap();

        let done = until(&mut view, |event| matches!(event, Event::Done(_))).pop();

        assert!(matches!(done, Some(Event::Done(outcome)) if outcome.stop_reason == StopReason::Error));
        assert_eq!(view.events.blocking_recv(), None);
    }

    #[test]
    fn a_message_past_the_limit_of_those_that_wait_is_given_back() {
        let test = Context::new();
        test.script([Reply::text("Half").stall()]);
        let Session { mut view, .. } = start(launch(&test)).unwrap();
        view.ops.send(Op::Submit(Input::text("go"))).unwrap();
        until(&mut view, |event| matches!(event, Event::Text { .. }));

        for number in 1..=201 {
            view.ops.send(Op::Queue(Input::text(number.to_string()))).unwrap();
        }

        let draft = until(&mut view, |event| matches!(event, Event::Draft { .. })).pop();
        assert_eq!(draft, Some(Event::Draft { text: "201".into() }));
    }

    #[test]
    fn a_view_that_joins_late_gets_the_past_and_half_a_reply() {
        let test = Context::new();
        test.script([Reply::text("First."), Reply::text("Half").stall()]);
        let Session { mut view, lobby, .. } = start(launch(&test)).unwrap();
        view.ops.send(Op::Submit(Input::text("one"))).unwrap();
        until(&mut view, |event| matches!(event, Event::Done(_)));
        view.ops.send(Op::Submit(Input::text("two"))).unwrap();
        until(&mut view, |event| matches!(event, Event::Text { .. }));

        let seen = until(&mut lobby.join(Role::Person), |event| *event == Event::Ready);

        let user = |text: &str| Event::User { text: text.into() };
        let said = |text: &str| Event::Text { text: text.into() };
        assert!(seen.contains(&Event::Replay {
            events: vec![user("one"), said("First."), Event::ReplyEnded, user("two")]
        }));
        assert!(seen.ends_with(&[Event::Started, said("Half"), Event::Ready]), "{seen:?}");
    }
}
