//! `/add-dir`.

use nur_model::markdown::code;
use nur_runtime::Scope;

use crate::arguments::Error;

/// Bare, it lists the directories that the session works in.
pub(crate) async fn add_dir(scope: &Scope, typed: &str) -> Result<(), Error> {
    let places = scope.places();
    if typed.is_empty() {
        let added = scope.settings().current().settings().sandbox.writable.clone();
        let all = [places.root()].into_iter().chain(added.iter().map(AsRef::as_ref));
        let list: String = all.map(|path| format!("- {}\n", code(places.abbreviate(path)))).collect();
        scope.hub().report(format!("{list}\n`/add-dir PATH` adds another."));
        return Ok(());
    }
    // As it is, or as completion or a shell would write it.
    let bare = typed.trim_start_matches('@').trim_matches(['"', '\'']).replace("\\ ", " ");
    let path =
        Some(places.resolve(typed)).filter(|path| path.exists()).unwrap_or_else(|| places.resolve(&bare));
    scope.settings().add_directory(&path)?;
    scope.hub().inform(format!(
        "Added {} for this session.",
        places.abbreviate(&path.canonicalize().unwrap_or(path))
    ));
    Ok(())
}
