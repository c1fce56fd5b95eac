//! `nur update` and the daily check, on a copy of the debug binary with a key of the test's own.

use std::{
    env::consts,
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use minisign::{KeyAlgorithm, KeyPair};
use nur_testkit::{Context, FileServer, Reply, nur_binary, wait_until};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tempfile::TempDir;

const NEWER: &str = "echo nur 99.0.0";

struct Site {
    test: Context,
    server: FileServer,
    key: KeyPair,
    prefix: TempDir,
}

fn new_key() -> KeyPair {
    KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519).unwrap()
}

impl Site {
    /// An installed nur, and a server that offers 99.0.0.
    fn new() -> Self {
        // Beside the binary, so that the copy can be a hard link: an update never writes into the old file.
        let prefix = tempfile::tempdir_in(nur_binary().parent().unwrap()).unwrap();
        let key = new_key();
        let program = prefix.path().join("bin/nur");
        fs::create_dir(prefix.path().join("bin")).unwrap();
        fs::hard_link(nur_binary(), &program).unwrap();
        let test = Context::new().binary(program).env("NUR_DEBUG_UPDATE_KEY", key.pk.to_base64());
        let server = FileServer::start(test.path("~/site"));
        test.config(&format!("update_url = '{}/manifest.json'", server.url()));
        let site = Self { test, server, key, prefix };
        site.publish("99.0.0", NEWER);
        site
    }

    fn env(self, name: &str, value: &str) -> Self {
        Self { test: self.test.env(name, value), ..self }
    }

    /// A shell script stands for the released program.
    fn publish(&self, version: &str, script: &str) -> Value {
        self.test.write("~/site/nur/bin/nur", format!("#!/bin/sh\n{script}\n"));
        self.test.sh("cd ~/site && COPYFILE_DISABLE=1 tar -czf nur.tar.gz nur");
        let bytes = fs::read(self.test.path("~/site/nur.tar.gz")).unwrap();
        let sha256: String =
            digest(&SHA256, &bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let archive = json!({"file": "nur.tar.gz", "size": bytes.len(), "sha256": sha256});
        let platform = format!("{}-{}", consts::ARCH, consts::OS);
        let manifest = json!({"schema_version": 1, "version": version, "archives": {platform: archive}});
        self.sign(&manifest, &self.key);
        manifest
    }

    fn sign(&self, manifest: &Value, key: &KeyPair) {
        let text = manifest.to_string();
        let signature = minisign::sign(None, &key.sk, text.as_bytes(), None, None).unwrap();
        self.test.write("~/site/manifest.json", text);
        self.test.write("~/site/manifest.json.minisig", signature.into_string());
    }

    fn program(&self) -> PathBuf {
        self.prefix.path().join("bin/nur")
    }

    fn is_updated(&self) -> bool {
        self.program().metadata().unwrap().ino() != nur_binary().metadata().unwrap().ino()
    }

    fn files(&self) -> usize {
        fs::read_dir(self.prefix.path().join("bin")).unwrap().count()
    }

    #[track_caller]
    fn refuses(&self, reason: &str) {
        self.test.run(&["update"]).exits(1).says(reason);
        assert!(!self.is_updated() && self.files() == 1);
        self.test.run(&["--version"]).success();
    }

    /// A whole interactive session, long enough for a check to have begun.
    fn converse(&self) {
        self.test.script([Reply::bash("echo ran"), Reply::text("Answered.")]);
        let mut terminal = self.test.terminal(&["-y", "hello"]);
        terminal.wait_for_done("Answered.").submit("/exit");
        assert_eq!(terminal.wait(), 0);
    }
}

#[test]
fn an_update_follows_a_redirect_and_replaces_the_binary_behind_a_link() {
    let mut site = Site::new();
    site.test.sh("cd ~/site && mv nur.tar.gz stored && ln -s stored nur.tar.gz");
    let link = site.test.path("~/nur");
    symlink(site.program(), &link).unwrap();
    site.test = site.test.binary(&link);
    site.test.run(&["update"]).success().says("to 99.0.0");
    assert_eq!(site.test.run(&["--version"]).stdout, "nur 99.0.0\n");
    assert!(link.is_symlink() && site.files() == 1);
}

#[test]
fn the_same_version_is_not_downloaded_and_an_older_one_is_refused() {
    let site = Site::new();
    let version = site.test.run(&["--version"]).stdout.trim().replace("nur ", "");
    site.publish(&version, NEWER);
    site.test.run(&["update"]).success().says("up to date");
    site.publish("0.0.1", "echo nur 0.0.1");
    site.refuses("older than the installed");
    assert!(!site.server.requests().contains(&"/nur.tar.gz".into()));
}

#[test]
fn a_wrong_or_missing_signature_leaves_the_working_binary() {
    let site = Site::new();
    let manifest = site.publish("99.0.0", NEWER);
    site.test.write("~/site/manifest.json", manifest.to_string().replace("99.", "98."));
    site.refuses("signature is not valid");
    site.sign(&manifest, &new_key());
    site.refuses("signature is not valid");
    fs::remove_file(site.test.path("~/site/manifest.json.minisig")).unwrap();
    site.refuses("404");
    assert!(!site.server.requests().contains(&"/nur.tar.gz".into()));
}

#[test]
fn a_cut_off_altered_or_oversized_download_leaves_the_working_binary() {
    let site = Site::new();
    let whole = fs::read(site.test.path("~/site/nur.tar.gz")).unwrap();
    let size = whole.len();
    for (bytes, reason) in
        [(&whole[..size / 2], "cut off"), (&vec![0; size], "checksum"), (&vec![0; size + 1], "larger than")]
    {
        site.test.write("~/site/nur.tar.gz", bytes);
        site.refuses(reason);
    }
    site.test.write("~/site/manifest.json", vec![b' '; 2 << 20]);
    site.refuses("larger than");
}

#[test]
fn a_signed_release_that_cannot_work_here_leaves_the_working_binary() {
    let site = Site::new();
    site.publish("99.0.0", "echo GLIBC not found >&2; exit 1");
    site.refuses("GLIBC not found");
    site.publish("99.0.0", "echo nur 0.0.1");
    site.refuses("holds 0.0.1");
    site.sign(&json!({"schema_version": 1, "version": "99.0.0", "archives": {}}), &site.key);
    site.refuses("no build for");
    site.sign(&json!({"schema_version": 2}), &site.key);
    site.refuses("format is newer");
}

#[test]
fn a_kill_in_mid_swap_leaves_the_working_binary_and_the_next_update_tidies_up() {
    let site = Site::new();
    // The trial run of the staged program is the last step before the rename.
    site.publish("99.0.0", "touch ~/staged; while kill -0 $PPID 2>/dev/null; do sleep 0.05; done");
    let updating = site.test.spawn(&["update"]);
    wait_until("the new program to be staged", || site.test.exists("~/staged"));
    site.test.run(&["update"]).exits(1).says("another update");
    updating.kill();
    assert!(!site.is_updated() && site.files() == 2);

    site.publish("99.0.0", NEWER);
    site.test.run(&["update"]).success();
    assert!(site.is_updated() && site.files() == 1);
}

#[test]
fn the_ui_updates_in_the_background_and_its_session_goes_on() {
    let site = Site::new();
    site.test.script([Reply::text("Ready."), Reply::bash("echo still-$((1+1))"), Reply::text("Answered.")]);
    let mut terminal = site.test.terminal(&["-y", "hello"]);
    wait_until("the update", || site.test.exists("~/.nur/last-update-check"));
    assert!(site.is_updated());
    terminal.wait_for_done("Ready.").submit("run it").wait_for_done("Answered.").submit("/exit");
    assert_eq!(terminal.wait(), 0);
    assert!(site.test.last_request().last_result().contains("still-2"));
    terminal.wait_for("to 99.0.0");
}

#[test]
fn the_ui_checks_once_a_day_and_a_headless_run_never_does() {
    let site = Site::new();
    site.test.script([Reply::text("ok")]);
    site.test.run(&["-p", "hi"]).success();
    let stamp = site.test.write("~/.nur/last-update-check", "");
    site.converse();
    assert_eq!(site.server.requests(), [""; 0]);

    fs::File::open(stamp).unwrap().set_modified(SystemTime::now() - Duration::from_secs(25 * 3600)).unwrap();
    let _terminal = site.test.terminal(&[]);
    wait_until("the update", || site.is_updated());
}

#[test]
fn one_variable_stops_the_daily_check_and_the_other_stops_every_update() {
    let site = Site::new().env("DISABLE_UPDATES", "1");
    site.converse();
    site.test.run(&["update"]).exits(2).says("DISABLE_UPDATES");
    let site = site.env("DISABLE_UPDATES", "0").env("DISABLE_AUTOUPDATER", "1");
    site.converse();
    assert_eq!(site.server.requests(), [""; 0]);
    site.test.run(&["update"]).success();
    assert!(site.is_updated());
}

#[test]
fn what_a_package_manager_installed_is_left_to_it() {
    let site = Site::new();
    fs::write(site.prefix.path().join(".crates.toml"), "[v1]\n\"nur 0.1.0 (path+file:///x)\" = [\"nur\"]")
        .unwrap();
    site.converse();
    site.test.run(&["update"]).success().says("cargo install");
    assert_eq!(site.server.requests(), [""; 0]);
}

#[test]
fn with_no_address_of_the_users_or_no_key_nobody_is_contacted() {
    let mut site = Site::new();
    site.test.write(".nur/config.toml", site.test.read("~/.nur/config.toml"));
    site.test.config("");
    site.test.run(&["update", "--trust"]).success().says("no update_url");
    site.test = site.test.env_remove("NUR_DEBUG_UPDATE_KEY");
    site.test.run(&["update"]).success().says("built from source");
    site.test.config(&site.test.read(".nur/config.toml"));
    site.refuses("no key");
    assert_eq!(site.server.requests(), [""; 0]);
}
