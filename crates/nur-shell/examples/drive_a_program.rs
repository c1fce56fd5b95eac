//! Answers a program that prompts, as a model would.
//!
//! `cargo run -p nur-shell --example drive_a_program`

use std::{error::Error, sync::Arc};

use nur_model::{Content, Tool, ToolContext};
use nur_process::{EnvironmentFilter, Supervisor};
use nur_shell::{Bash, Job, Launch, Shell, WorkingDirectory};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    nur_process::become_warden_if_asked();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(drive())
}

async fn drive() -> Result<(), Box<dyn Error>> {
    let (environment, _) = EnvironmentFilter::default().apply(std::env::vars_os());
    let launch = Launch { supervisor: Supervisor::default(), environment };
    let shell = Shell::new(&WorkingDirectory::new("/"), Arc::new(launch));
    let calls: [(&dyn Tool, _); 3] = [
        (&Bash::new(&shell), json!({"command": "export GREETING=Hello"})),
        (&Bash::new(&shell), json!({"command": "read -p 'Name: ' name; echo $GREETING, $name", "tty": true})),
        (&Job::new(&shell), json!({"id": 1, "action": "write", "input": "world"})),
    ];
    for (tool, arguments) in calls {
        println!("> {arguments}");
        println!("{}", Content::join_text(&tool.run(arguments, ToolContext::default()).await?.content));
    }
    Ok(())
}
