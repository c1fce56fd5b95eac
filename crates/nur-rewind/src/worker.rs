//! The recorder blocks, so it lives on a thread of its own, which takes its jobs in order.

use std::{sync::mpsc, time::Duration};

use nur_undo::{Options, Recorder};
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce(&mut Recorder) + Send>;

pub(crate) struct Worker(mpsc::Sender<Job>);

impl Worker {
    pub(crate) fn start(options: Options) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::spawn(move || {
            let mut recorder = Recorder::new(options);
            loop {
                match queue.recv_timeout(recorder.next_glimpse().unwrap_or(Duration::MAX)) {
                    Ok(job) => job(&mut recorder),
                    Err(mpsc::RecvTimeoutError::Timeout) => recorder.glimpse(),
                    Err(mpsc::RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self(jobs)
    }

    /// The job runs whether or not its result is awaited.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Recorder) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, result) = oneshot::channel();
        let _ = self.0.send(Box::new(|recorder| drop(sender.send(job(recorder)))));
        result
    }
}
