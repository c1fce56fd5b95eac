//! Prints the standard spelling of each rule that is given, or of a few samples.

use nur_rule::RuleText;

fn main() {
    let mut rules: Vec<String> = std::env::args().skip(1).collect();
    if rules.is_empty() {
        rules = ["Bash(npm test:*)", "WebFetch(domain:docs.rs)", "git push"].map(String::from).into();
    }
    for text in rules {
        match text.parse::<RuleText>() {
            Ok(rule) => println!("{text} is {rule}"),
            Err(error) => println!("cannot use {error}"),
        }
    }
}
