//! pnpm refuses to add to a `node_modules` that names another store than its own. The files there
//! do not depend on the store, so the name is changed for the length of a command.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// Set only where pnpm is installed, since npm warns of settings that it does not know.
pub(crate) fn variables(store: &str) -> impl Iterator<Item = (String, String)> {
    // A hard link to a mirror's entry would be a symbolic link, which Node follows out of the project.
    let settings = [("store_dir", store), ("package_import_method", "clone-or-copy")];
    let spellings = |(name, value): (&str, &str)| {
        ["npm", "pnpm"].map(|tool| (format!("{tool}_config_{name}"), value.into()))
    };
    settings.into_iter().flat_map(spellings)
}

/// While it lives, the project names the mirror as its store. Afterwards it names the user's.
pub(crate) struct Loan {
    record: PathBuf,
    users: String,
    mirror: String,
}

impl Loan {
    pub(crate) fn new(project: &Path, users: &Path, mirror: &Path) -> Self {
        let [users, mirror] = [users, mirror].map(|store| format!("{}/v", store.display()));
        let project = project.canonicalize().unwrap_or_default();
        let loan = Self { record: project.join("node_modules/.modules.yaml"), users, mirror };
        loan.replace(&loan.users, &loan.mirror);
        loan
    }

    /// If this fails, pnpm says what to do.
    fn replace(&self, from: &str, to: &str) {
        let is_plain_file =
            self.record.is_file() && self.record.canonicalize().is_ok_and(|real| real == self.record);
        if is_plain_file
            && let Some(text) = fs::read_to_string(&self.record).ok().filter(|text| text.contains(from))
        {
            let _ = fs::write(&self.record, text.replace(from, to));
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.replace(&self.mirror, &self.users);
    }
}
