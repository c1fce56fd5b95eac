/// Runs `future` on the calling thread, and does not wait for background work that outlives it.
pub(crate) fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = executor.block_on(future);
    executor.shutdown_background();
    result
}
