//! Installs a pack in a scratch directory, damages it, and repairs it:
//! `cargo run -p nur-packs --example install_pack`.

use std::fs;

use nur_packs::Packs;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let source = home.path().join("greetings");
    fs::create_dir(&source)?;
    fs::write(source.join("SKILL.md"), "---\nname: greet\ndescription: Say hello\n---\nSay hello.")?;

    let packs = Packs::new(home.path());
    let installed = packs.install("greetings", home.path())?;
    println!("installed: {}", installed.skills.join(", "));

    fs::remove_file(home.path().join("skills/greetings/SKILL.md"))?;
    println!("repaired: {}", packs.repair(&installed.pin)?.join(", "));
    Ok(())
}
