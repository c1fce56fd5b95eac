//! Searches a folder by keyword, or by meaning too if it is given the folder of a model.
//!
//! `cargo run -p nur-index --example search_code -- . "where are identifiers split" [MODEL]`

use std::{path::PathBuf, sync::Arc, time::Duration};

use nur_index::{CodeIndex, CodeOptions, Model, Query};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let root = PathBuf::from(arguments.next().unwrap_or_else(|| ".".into())).canonicalize()?;
    let text = arguments.next().unwrap_or_else(|| "where are identifiers split".into());
    let store = tempfile::tempdir()?;
    let index = CodeIndex::new(CodeOptions {
        root,
        store: store.path().into(),
        allows: Arc::new(|path| !path.ends_with(".env")),
        model: arguments.next().map(|folder| Model::in_folder(folder.into())),
    });
    let found =
        index.search(&Query { text, under: PathBuf::new(), limit: 5, timeout: Duration::from_secs(600) })?;
    if let Some(why) = found.without_meaning {
        println!("by keyword alone: {why}");
    }
    for hit in found.hits {
        println!("{}:{}-{}", hit.path, hit.first_line, hit.last_line);
    }
    Ok(())
}
