//! nur as a stranger installs it: outside the checkout, with a fresh home.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use nur_testkit::{Context, FileServer, Reply, Running};
use serde_json::json;

use crate::{
    dist::Dist,
    shell::{cargo, output, root, run},
};

pub(super) fn from_archive() -> Result<()> {
    let site = tempfile::tempdir()?;
    let server = FileServer::start(site.path());
    Dist { url: Some(server.url()), out: Some(site.path().into()), ..Dist::default() }.run()?;

    let test = Context::new();
    print!("{}", test.sh(&format!("curl -fsS {}/install.sh | sh", server.url())));
    for file in ["man/man1/nur.1", "zsh/site-functions/_nur", "doc/nur/THIRD-PARTY-LICENSES"] {
        ensure!(test.read(format!("~/.local/share/{file}")).len() > 1000, "{file} is all but empty");
    }
    let nur = test.path("~/.local/bin/nur");
    if cfg!(target_os = "linux") {
        work_in_an_empty_chroot(&nur)?;
    }
    let test = test.binary(nur);
    mend_a_script(&test)?;
    update(test, site.path(), &server)
}

/// With no library, device, `/proc` or `/tmp`. There is no shell either, so only file tools can work.
fn work_in_an_empty_chroot(nur: &Path) -> Result<()> {
    let test = Context::new().env("HOME", "/home");
    fs::copy(nur, test.root.join("nur"))?;
    let run = |arguments: &[&str]| {
        let mut chroot = test.program("unshare");
        chroot.args(["--map-root-user", "--wd=/project", "--root"]).arg(&test.root);
        Running::start(chroot.arg("/nur").args(arguments), None).wait().success()
    };
    test.script([
        Reply::call("write_file", json!({"path": "a.txt", "content": "a"})),
        Reply::text("Written."),
    ]);
    run(&["-p", "Write a.txt", "-y"]).says("Written.");
    ensure!(test.exists("a.txt"), "nothing was written: {}", test.last_request().last_result());
    run(&["undo"]);
    ensure!(!test.exists("a.txt"), "undo left the file");
    println!("In an empty chroot, the installed nur wrote a file and undid it.");
    Ok(())
}

/// The binary must accept the manifest that came with it, by the address and key that were built in.
fn update(mut test: Context, site: &Path, server: &FileServer) -> Result<()> {
    if std::env::var_os("NUR_BIN").is_some() {
        println!("NUR_BIN has no address or key built in, so it is given them; that takes a debug build.");
        let key = fs::read_to_string(site.join("minisign.pub"))?;
        test.config(&format!("update_url = '{}/manifest.json'", server.url()));
        test = test.env("NUR_DEBUG_UPDATE_KEY", key.lines().last().unwrap_or_default());
    }
    print!("{}", test.run(&["update"]).success().says("up to date").stdout);
    Ok(())
}

/// Installs the last commit, and not the working tree.
pub(super) fn from_git() -> Result<()> {
    let test = Context::new();
    let commit = output(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(root()))?;
    let url = format!("file://{}", root().display());
    let mut install = cargo(&["install", "--locked", "--git", &url, "--rev", commit.trim(), "nur", "--root"]);
    // From cold: in a shared target directory, Cargo would take an earlier build for this commit's.
    run(install.arg(test.path("~/.cargo")).env_remove("CARGO_TARGET_DIR").current_dir(&test.project))?;

    let nur = test.path("~/.cargo/bin/nur");
    let test = test.binary(nur);
    mend_a_script(&test)?;
    print!("{}", test.run(&["update"]).success().says("installed by Cargo").stdout);
    Ok(())
}

fn mend_a_script(test: &Context) -> Result<()> {
    test.write("sum.sh", "echo $((2 - 3))\n");
    test.script([
        Reply::call("read_file", json!({"path": "sum.sh"})),
        Reply::call("edit_file", json!({"path": "sum.sh", "old_string": "-", "new_string": "+"})),
        Reply::bash("echo sum=$(sh sum.sh)"),
        Reply::text("It adds now."),
    ]);
    test.run(&["-p", "Make sum.sh add", "-y"]).success().says("It adds now.");
    ensure!(test.last_request().last_result().contains("sum=5"), "the mended script did not run");
    test.run(&["undo"]).success();
    ensure!(test.read("sum.sh").contains('-'), "undo left the edit");
    println!("The installed nur read, edited, ran and undid.");
    Ok(())
}
