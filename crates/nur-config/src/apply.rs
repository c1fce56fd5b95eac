//! Putting entries into the settings, with variables and relative paths filled in.

use std::path::Path;

use serde_json::Value;

use crate::{
    Diagnostic, Environment, Settings,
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
    let mut filler = Filler { layer, env, missing: Vec::new() };
    let mut value = entry.value.clone();
    filler.fill(entry.key.shape, &mut value);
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

struct Filler<'a> {
    layer: &'a Layer,
    env: &'a Environment,
    missing: Vec<String>,
}

impl Filler<'_> {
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
            (Shape::Template | Shape::Url, Value::String(text)) => {
                *text = self.env.expand(text, &mut self.missing)
            }
            (Shape::Path | Shape::Script, Value::String(text)) => {
                let beside_file = matches!(shape, Shape::Script) && !self.layer.origin.in_project();
                let folder = self.layer.origin.path().and_then(Path::parent).filter(|_| beside_file);
                let path = self.env.expand(text, &mut self.missing);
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
