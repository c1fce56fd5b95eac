//! Prints a page as Markdown: `cargo run -p nur-web --example fetch_page -- URL`.

use nur_model::{Content, Tool, ToolContext};
use nur_process::Environment;
use nur_web::{Network, WebFetch};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).ok_or("give a URL")?;
    let tool = WebFetch::new(|| Ok(Network::new(&Environment::from_iter(std::env::vars_os()))));
    let output = tool.run(serde_json::json!({ "url": url }), ToolContext::default()).await?;
    println!("{}", Content::join_text(&output.content));
    Ok(())
}
