//! Streams one answer: `cargo run -p nur-providers --example ask_model -- ollama qwen3 "Say hello"`.

use std::{env, error::Error, io::Write, sync::Arc};

use nur_model::{Delta, Message, Model, Purpose, Request, UserKind};
use nur_providers::{Client, Options, Provider};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [host, model, prompt] = arguments.as_slice() else {
        return Err("usage: ask_model PROVIDER|URL MODEL PROMPT".into());
    };
    let provider = Provider::find(host).unwrap_or(Provider::CUSTOM);
    let base_url = if provider.base_url.is_empty() { host } else { provider.base_url }.into();
    let key = provider.key_variables.iter().find_map(|name| env::var(name).ok());
    let client = Client::new(Options { key, base_url, ..Options::new(provider, model) })?;

    let messages = [Arc::new(Message::user(UserKind::Prompt, prompt))];
    let request = Request { system: "", tools: &[], messages: &messages, purpose: Purpose::Turn };
    let mut show = |delta| match delta {
        Delta::Text(text) => {
            print!("{text}");
            drop(std::io::stdout().flush());
        }
        Delta::Charge(charge) => {
            println!("\n{} tokens, cost {:?}", charge.usage.total_tokens, charge.cost_usd)
        }
        _ => {}
    };
    client.reply(request, &mut show).await?;
    Ok(())
}
