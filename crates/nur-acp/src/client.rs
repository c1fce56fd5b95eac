//! The editor's end of the connection.

pub(crate) type Client = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;
