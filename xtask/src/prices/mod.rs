//! Writes the table of models from two public ones: LiteLLM's, and pi-ai's, which has newer models
//! and knows which efforts each host takes.

mod litellm;
mod pi;
mod row;

use std::fs;

use anyhow::Result;

use crate::shell::root;

pub(crate) const DATA: &str = "crates/nur-catalog/data";

pub(crate) fn write() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let data = root().join(DATA);
    let mut rows = litellm::rows(scratch.path())?;
    fs::write(data.join("LICENSE-LiteLLM"), litellm::licence(scratch.path())?)?;
    for (key, row) in pi::rows(scratch.path())? {
        rows.entry(key).or_default().merge(row);
    }

    let mut table = format!(
        "# Written by `cargo xtask prices` from LiteLLM {} and pi-ai {} (see the licences beside this file).\n\
         # Rates are dollars per million tokens: input, cached input, cache write, output, and then any rate for\n\
         # a write with the longer lifetime. A tier is TOKENS:RATES. Off-peak periods are minutes since the start\n\
         # of Monday, UTC. `?` means unknown.\n\
         # provider\tmodel\twindow\tmax output\tefforts\ttraits\trates\ttiers\toff-peak\n",
        litellm::VERSION,
        pi::VERSION,
    );
    table.extend(
        rows.iter().map(|((provider, model), row)| format!("{provider}\t{model}\t{}\n", row.cells())),
    );
    fs::write(data.join("models.tsv"), table)?;
    println!("wrote {} models", rows.len());
    Ok(())
}
