//! Prints what the table knows: `cargo run -p nur-catalog --example model_info -- openai gpt-5.5`.

use nur_catalog::{ModelInfo, Provider};

fn main() -> Result<(), &'static str> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [provider, model] = arguments.as_slice() else { return Err("usage: model_info PROVIDER MODEL") };
    let provider = Provider::find(provider).ok_or("the catalog has no such provider")?;
    println!("{:#?}", ModelInfo::of(provider, model, provider.base_url));
    Ok(())
}
