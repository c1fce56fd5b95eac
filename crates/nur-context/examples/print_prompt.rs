//! Prints the system prompt for the current directory: `cargo run -p nur-context --example print_prompt`.

use nur_context::{InstructionFiles, Places, Setting, Skills, system_prompt};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let places = Places::of_project(&std::env::current_dir()?);
    let instructions = InstructionFiles::new(places.clone()).at_start(&|_| true).value;
    let skills = Skills::find(&places).value.catalog();
    let setting = Setting {
        surroundings: &[],
        places: &places,
        date: "2030-01-01",
        unlisted_tools: &[],
        skills: &skills,
        instructions: &instructions,
    };
    println!("{}", system_prompt(setting));
    Ok(())
}
