//! Masks a log with the values of a scratch project's `.env`, then mends a rewrite of that log.

use nur_secrets::Secrets;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let project = tempfile::tempdir()?;
    std::fs::write(project.path().join(".env"), "DB_USER=postgres\nDB_PASSWORD=example-4821\n")?;
    let secrets = Secrets::default();
    secrets.add_tree(project.path());
    secrets.refresh();
    let masker = secrets.masker();

    let log = "user postgres, password example-4821\n";
    let shown = masker.mask(log);
    print!("shown:   {shown}");
    print!("written: {}", masker.restore(log, &shown.replace("user", "role"))?);
    Ok(())
}
