//! How much of another product's settings is in effect.

use std::collections::HashSet;

use crate::{Config, Product};

/// Counts of what is in effect from one product's settings files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taken {
    pub rules: usize,
    pub hooks: usize,
    pub servers: usize,
    pub providers: usize,
    pub variables: usize,
    pub directories: usize,
}

impl Config {
    pub fn taken_from(&self, product: Product) -> Taken {
        let layers = self.layers.iter().filter(|layer| layer.format.product() == Some(product));
        let mut taken = Taken::default();
        let mut named = HashSet::new();
        for entry in layers.flat_map(|layer| &layer.entries) {
            let count = match entry.key.path {
                "permissions.allow" | "permissions.ask" | "permissions.deny" => &mut taken.rules,
                "hooks" => &mut taken.hooks,
                "mcp_servers" => &mut taken.servers,
                "providers" => &mut taken.providers,
                "shell_environment.command_vars" => &mut taken.variables,
                "sandbox.writable" => &mut taken.directories,
                _ => continue,
            };
            *count += usize::from(entry.name.is_empty() || named.insert(entry.label()));
        }
        taken
    }
}
