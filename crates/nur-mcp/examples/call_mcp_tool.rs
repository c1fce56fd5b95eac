//! Starts a server, lists its tools, and calls one.
//!
//! `cargo run -p nur-mcp --example call_mcp_tool -- echo '{"message": "hi"}' npx -y @modelcontextprotocol/server-everything`

use std::time::Duration;

use nur_mcp::{Options, Server, ToolFilter, Transport, tool_name};
use nur_model::{Content, Tool, ToolContext};
use nur_process::{Command, Environment, Supervisor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    nur_process::become_warden_if_asked();
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [wanted, arguments, program, args @ ..] = &words[..] else {
        println!("usage: call_mcp_tool TOOL JSON PROGRAM [ARGUMENT...]");
        return Ok(());
    };
    let command = Command::new(program, ".", &Environment::from_iter(std::env::vars_os())).args(args);
    let options = Options {
        name: "demo".into(),
        transport: Transport::Stdio { supervisor: Supervisor::default(), command },
        roots: vec![std::env::current_dir()?],
        tools: ToolFilter::default(),
        startup_timeout: Duration::from_secs(60),
        tool_timeout: Duration::from_secs(60),
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let server = Server::start(options, ());
        server.settled().await.last_error.map_or(Ok(()), Err)?;
        let tools = server.tools();
        for tool in &tools {
            println!("{}", tool.name());
        }
        let tool =
            tools.iter().find(|tool| tool.name() == tool_name("demo", wanted)).ok_or("no such tool")?;
        let output = tool.run(arguments.parse()?, ToolContext::default()).await?;
        println!("\n{}", Content::join_text(&output.content));
        server.stop().await;
        Ok(())
    })
}
