//! Work on many files, shared among threads.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

const MAX_THREADS: usize = 8;

/// Gives `work` each run of `size` items, and gathers what it returns in no order. The first error
/// stops the rest. A single run starts no thread.
pub fn in_batches<'a, T: Sync, R: Send, E: Send>(
    items: &'a [T],
    size: usize,
    work: impl Fn(&'a [T]) -> Result<Vec<R>, E> + Sync,
) -> Result<Vec<R>, E> {
    let batches: Vec<_> = items.chunks(size).collect();
    let next = AtomicUsize::new(0);
    let take_batches = || {
        let mut results = Vec::new();
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            results.extend(work(batch).inspect_err(|_| next.store(batches.len(), Ordering::Relaxed))?);
        }
        Ok(results)
    };
    if batches.len() <= 1 {
        return take_batches();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(take_batches)).collect();
        let mut results = take_batches()?;
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}
