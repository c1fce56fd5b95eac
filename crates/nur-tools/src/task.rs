use nur_model::ToolError;

/// Runs slow work off the executor.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    tokio::task::spawn_blocking(work).await.map_err(crashed)?
}

pub(crate) fn crashed(error: tokio::task::JoinError) -> ToolError {
    ToolError::Failed(format!("The tool failed: {error}. Try another way."))
}
