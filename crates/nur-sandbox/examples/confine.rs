//! Runs a shell command that can write only to the current directory, and reach no other host.
//!
//! `cargo run -p nur-sandbox --example confine -- 'touch inside ~/outside'`

use std::{env, error::Error, os::unix::process::CommandExt, process::Command, sync::Arc};

use nur_sandbox::{Backend, Decide, Options, Policy, Sandbox};

const INSIDE: &str = "--inside";

fn main() -> Result<(), Box<dyn Error>> {
    nur_sandbox::enter_if_asked();
    let args: Vec<_> = env::args().skip(1).collect();
    let script = match args.as_slice() {
        [flag, script] if flag == INSIDE => {
            return Err(Command::new("/bin/sh").arg("-c").arg(script).exec().into());
        }
        [script] => script,
        _ => "echo hello from $TMPDIR",
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run(script))
}

async fn run(script: &str) -> Result<(), Box<dyn Error>> {
    let state = tempfile::tempdir()?;
    let options = Options {
        launcher: env::current_exe()?,
        home: env::home_dir().ok_or("there is no home directory")?,
        temp_dir: env::temp_dir(),
        state_dir: state.path().to_owned(),
        env: env::vars().collect(),
        ..Options::default()
    };
    let backend = Backend::detect(&options)?;
    println!("back end: {backend}");
    let refuse: Decide = Arc::new(|to| Box::pin(async move { Err(format!("{to} is not allowed.")) }));
    let sandbox = Sandbox::new(options, backend, refuse)?;

    let project = env::current_dir()?;
    let enclosure =
        Arc::new(sandbox.enclose(Policy { project: project.clone(), ..Policy::default() }, script)?);
    let watch = enclosure.watch(script).await;
    let mut command = enclosure.command();
    command.args([INSIDE, script]);
    command.current_dir(project).envs(env::vars()).envs(enclosure.env().iter().cloned());
    let output = tokio::process::Command::from(command).output().await?;

    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    print!("{text}");
    let blocked = watch.check(&text);
    blocked.by_walls.union(&blocked.refused).for_each(|note| println!("sandbox: {note}"));
    Ok(())
}
