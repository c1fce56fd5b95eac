//! Two file tools behind a gate with one deny rule, and an observer that says what ran.
//!
//! `cargo run -p nur-gate --example guarded_tools`

use std::{error::Error, sync::Arc};

use nur_agent::{Call, Gate as _, Toolbox};
use nur_gate::{Approver, Caller, ClearedCall, Gate, Observer, Run, Verbatim};
use nur_hub::Hub;
use nur_model::{CancellationToken, Content, Tool, ToolOutput, async_trait};
use nur_permissions::{Decision, Mode, Place, Policy, Rule};
use nur_tools::{ReadFile, Workspace, WriteFile};
use serde_json::json;

struct Audit;

#[async_trait]
impl Observer for Audit {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        println!("running with {:?}", call.prepared.intent.effects);
        run.await
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let project = directory.path().canonicalize()?;
    let mut policy = Policy::new(Mode::Auto, Place::project(&project, "/nonexistent"));
    policy.add(Rule::parse(Decision::Deny, "write_file:*.lock", "this example")?);

    let workspace = Workspace::new(&project);
    let tools: [Arc<dyn Tool>; 2] =
        [Arc::new(ReadFile::new(&workspace)), Arc::new(WriteFile::new(&workspace))];
    let gate = Gate {
        tools: Arc::new(Toolbox::new(tools)),
        approver: Approver::new(Arc::new(policy), Hub::default()),
        observers: vec![Arc::new(Audit)],
        results: Arc::new(Verbatim),
        caller: Caller::MainAgent,
    };

    for path in ["notes.txt", "Cargo.lock"] {
        let arguments = json!({ "path": path, "content": "hello" });
        let call = Call { id: path.into(), name: "write_file".into(), arguments };
        println!("{}", Content::join_text(&gate.run(&call, &CancellationToken::new()).await.content));
    }
    Ok(())
}
