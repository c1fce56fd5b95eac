//! Replaces a file in a scratch directory, and prints what a watcher saw.

use nur_fs::Watcher;

fn main() -> std::io::Result<()> {
    let home = tempfile::tempdir()?;
    let mut watcher = Watcher::new();
    watcher.add(home.path());

    nur_fs::replace(&nur_fs::absolute("~/greeting.txt", "/", Some(home.path())), "hello")?;

    match watcher.drain() {
        Some(paths) => println!("changed: {paths:#?}"),
        None => println!("changed: anything, since this directory cannot be watched"),
    }
    Ok(())
}
