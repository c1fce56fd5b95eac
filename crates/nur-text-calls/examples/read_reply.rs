//! Prints the parts of the reply on standard input:
//! `echo '[TOOL_CALLS]bash{"command": "ls"}' | cargo run -p nur-text-calls --example read_reply`.

use nur_model::{Part, Reply, ToolSpec};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let mut reply = Reply { parts: vec![Part::Text { text, raw: None }], ..Reply::default() };
    nur_text_calls::extract_reasoning(&mut reply, None);
    nur_text_calls::extract_calls(&mut reply, &[ToolSpec::new("bash", "", serde_json::json!({}))], &[])?;
    println!("{:#?}", reply.parts);
    Ok(())
}
