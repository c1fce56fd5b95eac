//! `NUR_LOG`: a log of decisions, or of every request and reply too, for a bug report.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    sync::{Arc, OnceLock},
};

use nur_config::{Config, Diagnostic, Origin};
use nur_secrets::Secrets;
use parking_lot::Mutex;
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt};

use crate::{error::Error, resolved::Resolved};

const VARIABLE: &str = "NUR_LOG";
/// A run that finds the log larger than this renames it to `debug.log.1`, and begins another.
const MAX_BYTES: u64 = 64 << 20;

/// The process's one log, `debug.log` in the data home.
#[derive(Clone)]
pub struct DebugLog(Arc<Shared>);

struct Shared {
    file: File,
    /// Those of each session in this process.
    secrets: Mutex<Vec<Secrets>>,
}

impl DebugLog {
    /// Starts the log if `NUR_LOG` asks for it, as this process's `tracing` subscriber.
    pub fn start(config: &Config) -> Result<Option<Self>, Error> {
        static STARTED: OnceLock<DebugLog> = OnceLock::new();
        let level = match config.env.get(VARIABLE).map(|level| level.trim().to_lowercase()).as_deref() {
            None | Some("" | "off") => return Ok(None),
            Some("debug") => Level::DEBUG,
            Some("trace") => Level::TRACE,
            Some(_) => {
                return Err(Diagnostic::new(
                    Origin::Variable(VARIABLE.into()),
                    "use `debug`, `trace` or `off`",
                )
                .into());
            }
        };
        let path = config.data_home.join("debug.log");
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            let _ = fs::rename(&path, path.with_extension("log.1"));
        }
        let opened = File::options().append(true).create(true).mode(0o600).open(&path);
        let file = opened.map_err(|cause| Error::DataHome { path, cause })?;
        let log = STARTED.get_or_init(|| Self::subscribe(file, level));
        log.mask(Resolved::new(config.clone(), None).secrets());
        tracing::debug!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), ?config.cwd, ?config.files, "started");
        Ok(Some(log.clone()))
    }

    fn subscribe(file: File, level: Level) -> Self {
        let log = Self(Arc::new(Shared { file, secrets: Mutex::default() }));
        let writer = log.clone();
        let subscriber =
            tracing_subscriber::fmt().with_max_level(level).with_writer(move || writer.clone()).finish();
        // Other libraries' lines are left out, since they can hold headers.
        let _ = tracing::subscriber::set_global_default(
            subscriber.with(Targets::new().with_target("nur", level)),
        );
        log
    }

    pub(crate) fn mask(&self, secrets: &Secrets) {
        self.0.secrets.lock().push(secrets.clone());
    }
}

/// The subscriber hands over each record whole, so no secret is cut in two.
impl Write for DebugLog {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        let mut text = String::from_utf8_lossy(record).into_owned();
        for secrets in self.0.secrets.lock().iter() {
            secrets.masker().mask_in_place(&mut text);
        }
        (&self.0.file).write_all(text.as_bytes()).map(|()| record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Debug for DebugLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("DebugLog").field(&self.0.file).finish()
    }
}
