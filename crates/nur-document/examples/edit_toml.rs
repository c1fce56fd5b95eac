//! Changes one value and keeps the comment: `cargo run -p nur-document --example edit_toml`.

use nur_document::{Node, Outline};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = "# Ours.\n[server]\nport = 80  # The usual one.\n";
    let outline = Outline::parse(text).ok_or("not TOML")?;
    let port = outline.find(&["server".into(), "port".into()]).ok_or("no port")?;
    let edited = outline.replace(port.value.clone(), "8080");
    println!("{edited}");

    let root = Node::from_toml(&edited)?;
    let port = root.get("server").and_then(|server| server.get("port")).ok_or("no port")?;
    println!("The port is on line {}.", port.line);
    Ok(())
}
