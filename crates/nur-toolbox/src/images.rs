//! No image reaches a model unchecked, since a provider that refuses one refuses every later request.

use nur_gate::{ClearedCall, Observer, Run};
use nur_model::{OutputClass, ToolOutput, async_trait};

/// Checks and scales the images that servers, pages and the browser return.
pub struct ImageCheck;

#[async_trait]
impl Observer for ImageCheck {
    async fn around(&self, call: ClearedCall<'_>, run: Run<'_>) -> ToolOutput {
        let mut output = run.await;
        // `read_file` has done this already.
        if call.prepared.intent.class == OutputClass::Read
            || output.content.iter().all(|piece| piece.as_text().is_some())
        {
            return output;
        }
        let prepared = tokio::task::spawn_blocking(move || {
            nur_tools::prepare_images(&mut output.content);
            output
        });
        prepared.await.unwrap_or_else(|error| {
            ToolOutput::error(format!("The call ran, but its image could not be read: {error}."))
        })
    }
}
