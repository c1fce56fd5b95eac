//! The models that a picker offers.

use nur_config::Settings;
use nur_model::{Choice, markdown::thousands};
use nur_providers::{ListedModel, ModelInfo, Options};

/// The current model, the user's aliases, and then the server's models by name.
pub fn model_choices(settings: &Settings, options: &Options, mut listed: Vec<ListedModel>) -> Vec<Choice> {
    listed.sort_by_cached_key(|model| (model.id != options.model, model.id.to_lowercase()));
    if listed.first().is_none_or(|first| first.id != options.model) {
        listed.insert(0, ListedModel { id: options.model.clone(), window: None });
    }
    let describe = |model: &ListedModel| {
        let info = ModelInfo::of(options.provider, &model.id, &options.base_url);
        let window = model.window.or(info.window).map(|window| format!("{} tokens", thousands(window)));
        let rates = info.price.map(|price| price.rates).filter(|rates| rates.input > 0.0);
        let price = rates.map(|rates| format!("${} in, ${} out per million", rates.input, rates.output));
        let detail = window.into_iter().chain(price).collect::<Vec<_>>().join(", ");
        Choice { selected: model.id == options.model, ..Choice::new(&model.id, detail) }
    };
    let mut choices: Vec<_> = listed.iter().map(describe).collect();
    let aliases =
        settings.model_aliases.iter().map(|(alias, model)| Choice::new(alias, format!("alias of {model}")));
    choices.splice(1..1, aliases);
    choices
}
