//! The UI over a toy session, which asks before it says each prompt back as Markdown.

use nur_model::{Answer, Choice, Question};
use nur_protocol::{Connection, Event, Op, Outcome, SessionEnd, SessionInfo, Status};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), nur_tui::Error> {
    let (view, session) = Connection::pair();
    let (exit, _) = tokio::join!(nur_tui::run(view, nur_tui::Options::default()), parrot(session));
    exit.map(drop)
}

async fn parrot(mut session: SessionEnd) -> Option<()> {
    let send = |event| session.events.send(event).ok();
    let cwd = std::env::current_dir().ok()?;
    send(Event::Session(SessionInfo { cwd, version: "example".into(), ..SessionInfo::default() }))?;
    send(Event::Status(Status { model: "parrot".into(), ..Status::default() }))?;
    let mut prompt = String::new();
    loop {
        match session.ops.recv().await? {
            Op::Submit(input) => {
                prompt = input.text;
                let choices = vec![Choice::new("As it is", ""), Choice::new("Louder", "in capitals")];
                let question =
                    Question::Choose { title: "How?".into(), body: String::new(), choices, other: None };
                send(Event::Started)?;
                send(Event::User { text: prompt.clone() })?;
                send(Event::Ask { id: 1, question })?;
            }
            Op::Answer { answer, .. } => {
                let text = if answer == Answer::Chosen(1) { prompt.to_uppercase() } else { prompt.clone() };
                send(Event::Text { text })?;
                send(Event::Done(Outcome::default()))?;
            }
            Op::Shutdown => return Some(()),
            _ => {}
        }
    }
}
