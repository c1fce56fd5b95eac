//! An agent for any ACP editor, which says each prompt back. Point the editor at this program.

use nur_acp::{LoginCommand, OpenRequest, SessionError, Sessions, StoredSession};
use nur_protocol::{Connection, Event, Op, Outcome, SessionEnd, SessionInfo};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), agent_client_protocol::Error> {
    nur_acp::serve(Echo, tokio::io::stdin(), tokio::io::stdout()).await
}

struct Echo;

impl Sessions for Echo {
    fn open(&self, request: OpenRequest) -> Result<Connection, SessionError> {
        let (view, session) = Connection::pair();
        tokio::spawn(echo(
            session,
            SessionInfo { session_id: "echo".into(), cwd: request.cwd, ..SessionInfo::default() },
        ));
        Ok(view)
    }

    fn list(&self) -> Result<Vec<StoredSession>, SessionError> {
        Ok(Vec::new())
    }

    fn check_login(&self) -> Result<(), SessionError> {
        Ok(())
    }

    fn login_command(&self) -> LoginCommand {
        LoginCommand { program: "true".into(), arguments: Vec::new() }
    }
}

async fn echo(mut session: SessionEnd, info: SessionInfo) -> Option<()> {
    let send = |event| session.events.send(event).ok();
    send(Event::Session(info))?;
    send(Event::Ready)?;
    loop {
        match session.ops.recv().await? {
            Op::Submit(input) => {
                send(Event::Text { text: input.text })?;
                send(Event::Done(Outcome::default()))?;
            }
            Op::ListModels => send(Event::Models { models: Vec::new() })?,
            Op::Shutdown => return Some(()),
            _ => {}
        }
    }
}
