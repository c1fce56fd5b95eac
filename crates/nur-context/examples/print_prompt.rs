//! Prints the system prompt for the current directory: `cargo run -p nur-context --example print_prompt`.

use nur_context::{InstructionFiles, Places, Setting, Skills, system_prompt};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cwd = std::env::current_dir()?;
    let places = Places {
        data_home: cwd.join(".nur"),
        user_home: None,
        project: Some(cwd.clone()),
        cwd,
        copy_state: None,
    };
    let instructions: Vec<_> =
        InstructionFiles::new(places.clone()).at_start().into_iter().collect::<Result<_, _>>()?;
    let skills = Skills::find(&places).0.catalog();
    let setting = Setting {
        places: &places,
        date: "2030-01-01",
        unlisted_tools: &[],
        skills: &skills,
        instructions: &instructions,
    };
    println!("{}", system_prompt(setting));
    Ok(())
}
