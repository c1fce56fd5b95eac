//! The recorder blocks, so it is used on a thread of its own, which takes its jobs in order.

use std::sync::mpsc;

use nur_undo::{Options, Recorder};
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce(&Recorder) + Send>;

pub(crate) struct Worker {
    /// For the sandbox's threads, which may block.
    pub recorder: Recorder,
    jobs: mpsc::Sender<Job>,
}

impl Worker {
    pub(crate) fn start(options: Options) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let recorder = Recorder::new(options);
        let own = recorder.clone();
        std::thread::spawn(move || {
            for job in queue {
                job(&own);
            }
        });
        Self { recorder, jobs }
    }

    /// The job runs whether or not its result is awaited.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Recorder) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, result) = oneshot::channel();
        let _ = self.jobs.send(Box::new(|recorder| drop(sender.send(job(recorder)))));
        result
    }
}
