//! A whole coding agent for the current directory. It has no rules and no sandbox, so it runs
//! whatever the model asks: use a scratch directory. `API_KEY` holds the key, if the server needs one.
//!
//! `cargo run -p nur-agent --example minimal_agent -- http://localhost:11434/v1 qwen3 "Fix the tests"`

use std::{env, error::Error, sync::Arc};

use nur_agent::{Agent, History, NoCompaction, Toolbox, Transcript};
use nur_model::{CancellationToken, Message, Purpose, Tool, UserKind};
use nur_process::{EnvironmentFilter, Supervisor};
use nur_protocol::{Event, printable};
use nur_providers::{Client, Options, Provider};
use nur_tools::{Bash, EditFile, Grep, Launch, ReadFile, Shell, Workspace, WriteFile};

const SYSTEM: &str = "You are a coding agent. Read before you edit, check your work, and report briefly.";

fn main() -> Result<(), Box<dyn Error>> {
    nur_process::become_warden_if_asked();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work())
}

async fn work() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [base_url, model, task] = arguments.try_into().map_err(|_| "usage: minimal_agent URL MODEL TASK")?;
    let provider = Provider::at(&base_url).unwrap_or(Provider::CUSTOM);
    let model =
        Client::new(Options { base_url, key: env::var("API_KEY").ok(), ..Options::new(provider, model) })?;

    let workspace = Workspace::new(&env::current_dir()?);
    let (environment, _secrets) = EnvironmentFilter::default().apply(env::vars_os());
    let shell = Shell::new(&workspace, Arc::new(Launch { supervisor: Supervisor::default(), environment }));
    let tools = Toolbox::new([
        Arc::new(ReadFile::new(&workspace)) as Arc<dyn Tool>,
        Arc::new(WriteFile::new(&workspace)),
        Arc::new(EditFile::new(&workspace)),
        Arc::new(Grep::new(&workspace)),
        Arc::new(Bash::new(&shell)),
    ]);

    let history = Transcript::new(SYSTEM, tools.specs());
    history.append(Arc::new(Message::user(UserKind::Prompt, task)))?;
    let mut agent = Agent {
        model: &model,
        history: &history,
        compactor: &NoCompaction,
        gate: &tools,
        emit: &show,
        purpose: Purpose::Turn,
        cancel: CancellationToken::new(),
        turns_left: 50,
    };
    agent.run().await.halt.map_or(Ok(()), |halt| Err(halt.message.into()))
}

fn show(event: Event) {
    match event {
        Event::Text { text } => print!("{}", printable(&text)),
        Event::ReplyEnded => println!(),
        _ => {}
    }
}
