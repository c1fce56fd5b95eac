//! What `nur doctor` says of the web tools.

use nur_config::Config;
use nur_providers::Finding;
use nur_toolbox::web::{browser_executable, search_options};
use nur_web::HOW_TO_INSTALL;

/// Nothing is started or contacted.
pub(crate) fn findings(config: &Config) -> [Finding; 2] {
    let options = search_options(config);
    let search = match options.missing_setting() {
        Some(key) => {
            let observed = format!("{:?} lacks web_search.{key}", options.service);
            Finding::advice("web search", observed, format!("Run `nur config set web_search.{key} VALUE`."))
        }
        None => Finding::good("web search", format!("{:?}", options.service)),
    };
    let browser = match (&config.settings.browser.attach, browser_executable(config)) {
        (Some(address), _) => Finding::good("browser", format!("attaches to {address}")),
        (None, Some(program)) => Finding::good("browser", program.display().to_string()),
        (None, None) => {
            Finding::advice("browser", "none was found, so the browser tool cannot run", HOW_TO_INSTALL)
        }
    };
    [search, browser]
}
