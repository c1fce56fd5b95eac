//! Adds up a data home's spend: `cargo run -p nur-home --example spend_by_model -- ~/.nur`.

use jiff::{civil::Date, tz::TimeZone};

fn main() -> std::io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let path = std::env::args_os().nth(1).map_or_else(|| scratch.path().into(), std::path::PathBuf::from);
    let spend = nur_home::Home::create(&path)?.spend(&TimeZone::UTC, Date::MIN)?;
    for (model, totals) in &spend.by_model {
        println!("{model}: {} tokens, ${:.2}", totals.usage.total_tokens, totals.cost_usd);
    }
    println!("{} requests in all", spend.total.requests);
    Ok(())
}
