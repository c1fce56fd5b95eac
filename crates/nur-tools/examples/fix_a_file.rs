//! Calls the tools as a model would, in a temporary directory.
//!
//! `cargo run -p nur-tools --example fix_a_file`

use std::{error::Error, sync::Arc};

use nur_model::{Content, Tool, ToolContext};
use nur_process::{EnvironmentFilter, Supervisor};
use nur_tools::{Bash, EditFile, Grep, Launch, Shell, Workspace, WriteFile};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    nur_process::become_warden_if_asked();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(fix())
}

async fn fix() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let workspace = Workspace::new(directory.path());
    let (environment, _) = EnvironmentFilter::default().apply(std::env::vars_os());
    let shell = Shell::new(&workspace, Arc::new(Launch { supervisor: Supervisor::default(), environment }));

    let calls: [(&dyn Tool, _); 4] = [
        (&WriteFile::new(&workspace), json!({"path": "greet.sh", "content": "echo helo\n"})),
        (&Grep::new(&workspace), json!({"pattern": "hel+o"})),
        (
            &EditFile::new(&workspace),
            json!({"path": "greet.sh", "old_string": "helo", "new_string": "hello"}),
        ),
        (&Bash::new(&shell), json!({"command": "sh greet.sh"})),
    ];
    for (tool, arguments) in calls {
        println!("{}: {:?}", tool.spec().name, tool.intent(&arguments)?.effects);
        let output = tool.run(arguments, ToolContext::default()).await?;
        println!("  {}", Content::join_text(&output.content).trim_end());
    }
    Ok(())
}
