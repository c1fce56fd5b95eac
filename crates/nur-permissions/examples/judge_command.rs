//! Prints the verdict on a command under a few rules.
//!
//! `cargo run -p nur-permissions --example judge_command -- 'cargo test | tee log'`

use std::{env, error::Error};

use nur_permissions::{Decision, Mode, Place, Policy, Rule};

fn main() -> Result<(), Box<dyn Error>> {
    let command = env::args().nth(1).unwrap_or("cargo test && git commit -am done".into());
    let place = Place::project(env::current_dir()?, env::home_dir().unwrap_or_default());
    let mut policy = Policy::new(Mode::Manual, place);
    policy.add(Rule::parse(Decision::Allow, "bash:cargo test*", "this example")?);
    policy.add(Rule::parse(Decision::Deny, "bash:rm -rf *", "this example")?);

    let verdict = policy.decide_command(&command);
    println!("{}: {}", verdict.decision, verdict.reason);
    for offer in verdict.offers {
        println!("to allow it from now on: {offer}");
    }
    Ok(())
}
