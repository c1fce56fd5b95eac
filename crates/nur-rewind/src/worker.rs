//! The recorder blocks, so it is used on a thread of its own, which takes its jobs in order.

use std::sync::{Arc, mpsc};

use nur_undo::{Options, Recorder};
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce(&Recorder) + Send>;

pub(crate) struct Worker {
    /// For the sandbox's threads, which may block.
    pub recorder: Recorder,
    jobs: mpsc::Sender<Job>,
    /// Each job that has not ended holds a clone.
    unfinished: Arc<()>,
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
        Self { recorder, jobs, unfinished: Arc::default() }
    }

    /// The job runs whether or not its result is awaited.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Recorder) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, result) = oneshot::channel();
        let unfinished = self.unfinished.clone();
        let _ = self.jobs.send(Box::new(move |recorder| {
            let done = job(recorder);
            drop(unfinished);
            let _ = sender.send(done);
        }));
        result
    }

    /// The same, but on this thread if it `is_quick` and has no job to wait for.
    pub(crate) fn run_here_if<T: Send + 'static>(
        &self,
        is_quick: impl FnOnce(&Recorder) -> bool,
        job: impl FnOnce(&Recorder) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        if Arc::strong_count(&self.unfinished) > 1 || !is_quick(&self.recorder) {
            return self.run(job);
        }
        let (sender, result) = oneshot::channel();
        let _ = sender.send(job(&self.recorder));
        result
    }
}
