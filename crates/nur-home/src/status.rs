//! `status.json`, its copy for one session, and `ade.json`.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use jiff::Timestamp;
use nur_model::Usage;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;

use crate::home::Home;

const SCHEMA_VERSION: u32 = 1;
/// Changes that come faster than this are written together.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    pub provider: String,
    pub model: String,
    pub session_id: String,
    pub cwd: String,
    /// `idle`, `thinking (turn N)` or `tool:NAME`.
    pub state: String,
    pub turn: u32,
    pub usage_session: Usage,
    pub usage_last_request: Usage,
    pub estimated_cost_usd_session: Option<f64>,
    pub estimated_cost_usd_last: Option<f64>,
    pub pricing: Pricing,
    /// The names of the variables that can hold the key. Only `ade.json` has them.
    #[serde(skip)]
    pub env_keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Pricing {
    pub input_per_mtok_usd: Option<f64>,
    pub output_per_mtok_usd: Option<f64>,
}

#[derive(Serialize)]
struct StatusFile<'a> {
    schema_version: u32,
    #[serde(flatten)]
    status: &'a Status,
    pid: u32,
    updated_at: Timestamp,
    status_path: PathBuf,
    usage_log_path: PathBuf,
}

/// Keeps the files in step with a [`Status`].
#[derive(Debug)]
pub struct StatusBoard {
    shared: Arc<Shared>,
    wake: mpsc::SyncSender<()>,
}

#[derive(Debug)]
struct Shared {
    home: Home,
    wanted: Mutex<Status>,
    /// Held while writing, so that an older status never lands after a newer one.
    written: Mutex<Status>,
}

impl StatusBoard {
    pub fn new(home: Home) -> Self {
        let shared = Arc::new(Shared { home, wanted: Mutex::default(), written: Mutex::default() });
        let (wake, woken) = mpsc::sync_channel(1);
        let writer = shared.clone();
        thread::spawn(move || {
            for () in woken {
                thread::sleep(PAUSE);
                // A failure leaves the status unwritten, so `flush` meets it again and reports it.
                let _ = writer.write();
            }
        });
        Self { shared, wake }
    }

    /// Returns at once; the files follow within moments.
    pub fn update(&self, change: impl FnOnce(&mut Status)) {
        change(&mut self.shared.wanted.lock());
        let _ = self.wake.try_send(());
    }

    /// Returns once the files are current.
    pub fn flush(&self) -> io::Result<()> {
        self.shared.write()
    }
}

impl Shared {
    fn write(&self) -> io::Result<()> {
        let mut written = self.written.lock();
        let status = self.wanted.lock().clone();
        if status == *written {
            return Ok(());
        }
        let home = &self.home;
        let pid = std::process::id();
        let file = StatusFile {
            schema_version: SCHEMA_VERSION,
            status: &status,
            pid,
            updated_at: Timestamp::now(),
            status_path: home.status_path(),
            usage_log_path: home.usage_log_path(),
        };
        replace_json(&file.status_path, &file)?;
        let sessions = home.path().join("sessions");
        // A session that is never used leaves nothing behind.
        if status.turn > 0 {
            std::fs::create_dir_all(&sessions)?;
            replace_json(&sessions.join(format!("{}.status.json", status.session_id)), &file)?;
        }
        let manifest = json!({
            "schema_version": SCHEMA_VERSION,
            "agent": "nur",
            "provider": status.provider,
            "model": status.model,
            "session_id": status.session_id,
            "cwd": status.cwd,
            "pid": pid,
            "home": home.path().to_string_lossy(),
            "status_path": file.status_path,
            "usage_log_path": file.usage_log_path,
            "latest_session_path": sessions.join(format!("{}.json", status.session_id)),
            "usage": status.usage_session,
            "estimated_cost_usd": status.estimated_cost_usd_session,
            "env_keys": status.env_keys,
        });
        replace_json(&home.path().join("ade.json"), &manifest)?;
        *written = status;
        Ok(())
    }
}

/// A reader sees the old file or the new one, never a part.
fn replace_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    nur_fs::Replacement::of(path).expendable().write(serde_json::to_vec_pretty(value)?)
}
