//! Putting entries into the settings, with variables and relative paths filled in.

use std::path::Path;

use nur_rule::{Anchors, PathGlob};
use serde_json::{Value, json};

use crate::{
    Diagnostic, Environment, Product, Settings, literal,
    read::{Entry, Layer, scalar::is_web_address},
    schema::{Item, Shape},
};

pub(crate) fn fold(
    layers: &[Layer],
    env: &Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Settings, Diagnostic> {
    let mut settings = Settings::default();
    for layer in layers {
        layer.entries.iter().try_for_each(|entry| apply(&mut settings, layer, entry, env, warnings))?;
    }
    Ok(settings)
}

pub(crate) fn apply(
    settings: &mut Settings,
    layer: &Layer,
    entry: &Entry,
    env: &Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let problem = |message| Diagnostic::new(entry.origin.clone(), format!("`{}` {message}", entry.label()));
    let mut filler =
        Filler { layer, env, restricts: entry.key.path != "permissions.allow", missing: Vec::new() };
    let mut value = entry.value.clone();
    filler.fill(entry.key.shape, &mut value);
    if entry.key.path == "hooks" {
        add_contract(layer, &mut value);
    }
    let unset = filler.missing.first().map(|name| format!("uses the variable {name}, which is not set"));
    // An endpoint that came out wrong must not fall back to another host.
    if matches!(entry.key.shape, Shape::Url) && !value.as_str().is_some_and(is_web_address) {
        return Err(problem(unset.unwrap_or_else(|| format!("must be {}", Shape::Url.allowed()))));
    }
    if let Some(unset) = unset {
        warnings.push(problem(unset));
        // Half a path could name far more than was meant.
        if matches!(entry.key.shape, Shape::Path) || (value == "" && entry.name.is_empty()) {
            return Ok(());
        }
    }
    (entry.key.put)(settings, Item { name: &entry.name, value, origin: &entry.origin })
        .map_err(|error| problem(error.to_string()))
}

/// A hook keeps the contract of the product whose file it is in.
fn add_contract(layer: &Layer, hook: &mut Value) {
    match layer.format.product() {
        Some(product @ (Product::Claude | Product::Codex)) => {
            hook["contract"] = product.as_str().into();
            hook["directory"] = layer.base.to_string_lossy().into();
        }
        Some(Product::Lurus) => hook["skips_failures"] = true.into(),
        Some(Product::FluxCli) | None => {}
    }
}

struct Filler<'a> {
    layer: &'a Layer,
    env: &'a Environment,
    /// Whether a rule here denies, asks or calls a hook, as opposed to allowing.
    restricts: bool,
    missing: Vec<String>,
}

impl Filler<'_> {
    fn expand(&mut self, text: &str) -> String {
        let mut text = text.to_owned();
        if self.layer.format.is_imported() && !text.contains("$${") {
            for name in ["${CLAUDE_PROJECT_DIR}", "${workspaceFolder}"] {
                text = text.replace(name, &literal(&self.layer.base.to_string_lossy()));
            }
        }
        self.env.expand(&text, &mut self.missing)
    }

    /// A rule on paths from Claude Code's files, with the directory that its pattern starts in.
    fn anchored(&self, rule: &str) -> Option<Value> {
        let Layer { format, origin, base, .. } = self.layer;
        let pattern = rule
            .strip_prefix("Read:")
            .or(rule.strip_prefix("Edit:"))
            .filter(|_| format.is_taken_in_part())?;
        let source = if origin.in_project() { base } else { origin.path()?.parent()? };
        let anchors = Anchors { directory: base, source, home: self.env.home().unwrap_or(base) };
        let PathGlob { base, glob } = PathGlob::parse(pattern, anchors, self.restricts);
        Some(json!({ "text": rule, "base": base.to_string_lossy(), "glob": glob }))
    }
    fn fill(&mut self, shape: Shape, value: &mut Value) {
        match (shape, value) {
            (Shape::List(element), Value::Array(elements)) => {
                for value in elements {
                    self.fill(*element, value);
                }
            }
            (_, Value::Object(members)) => {
                for (name, value) in members {
                    self.fill(shape.child(name).unwrap_or(Shape::Text), value);
                }
            }
            (Shape::Rule, rule) => {
                if let Some(anchored) = rule.as_str().and_then(|text| self.anchored(text)) {
                    *rule = anchored;
                }
            }
            (Shape::Template | Shape::Url, Value::String(text)) => *text = self.expand(text),
            (Shape::Path | Shape::Script, Value::String(text)) => {
                let beside_file = matches!(shape, Shape::Script) && !self.layer.origin.in_project();
                let folder = self.layer.origin.path().and_then(Path::parent).filter(|_| beside_file);
                let path = self.expand(text);
                *text = self
                    .env
                    .absolute(path.as_ref(), folder.unwrap_or(&self.layer.base))
                    .to_string_lossy()
                    .into();
            }
            _ => {}
        }
    }
}
