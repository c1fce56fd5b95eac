//! The editor's buffers, standing in for the files on disk.

use std::{io, path::Path, sync::OnceLock};

use agent_client_protocol::v1::schema::{
    FileSystemCapabilities, ReadTextFileRequest, SessionId, WriteTextFileRequest,
};
use nur_model::{Editor, async_trait};

use crate::client::Client;

pub(crate) struct Buffers {
    pub client: Client,
    pub can: FileSystemCapabilities,
    /// Known once the session has opened.
    pub session: OnceLock<SessionId>,
}

#[async_trait]
impl Editor for Buffers {
    /// An editor refuses a file that is outside its project or is not text.
    async fn read(&self, path: &Path) -> Option<String> {
        let request = ReadTextFileRequest::new(self.session.get()?.clone(), path);
        Some(self.client.send_request(request).block_task().await.ok()?.content)
    }

    async fn write(&self, path: &Path, text: &str) -> io::Result<bool> {
        let Some(session) = self.session.get().filter(|_| self.can.write_text_file) else { return Ok(false) };
        let request = WriteTextFileRequest::new(session.clone(), path, text);
        self.client.send_request(request).block_task().await.map(|_| true).map_err(io::Error::other)
    }
}
