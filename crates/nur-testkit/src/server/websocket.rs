//! The Responses API's WebSocket mode, with `store: false`: a connection remembers its last
//! response and no other.

use std::{
    io::{self, Write},
    net::TcpStream,
    thread,
    time::Instant,
};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::{
    Shared, choose_reply,
    frames::{Deflating, Frames, Received},
    rendered,
};
use crate::{
    http::Incoming,
    reply::Ending,
    request::{Frame, Request, Wire, list},
};

/// A response, with all the items up to its end.
struct Remembered {
    id: Value,
    items: Vec<Value>,
    /// The server's count of losses when it was made.
    losses: usize,
}

pub(super) fn converse(mut stream: &TcpStream, state: &Shared, upgrade: &Incoming) -> io::Result<()> {
    let key = upgrade.headers.get("sec-websocket-key").ok_or(io::ErrorKind::InvalidInput)?;
    let number = {
        let sockets = &mut state.lock().sockets;
        sockets.push(stream.try_clone()?);
        sockets.len() - 1
    };
    let accept = derive_accept_key(key.as_bytes());
    let offers = upgrade.headers.get("sec-websocket-extensions");
    let may_compress = offers.is_some_and(|offers| offers.contains("permessage-deflate"));
    let deflating = if may_compress { state.lock().deflating } else { Deflating::Declined };
    let head = format!(
        "HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\nupgrade: websocket\r\nsec-websocket-accept: {accept}\r\n{}\r\n",
        deflating.header()
    );
    stream.write_all(head.as_bytes())?;
    let mut socket = Frames::new(stream, deflating);
    let mut last = None;
    loop {
        let Received { text, sent_bytes } = socket.read()?;
        let request = Request {
            wire: Wire::Responses,
            index: 0,
            headers: upgrade.headers.clone(),
            path: upgrade.path.clone(),
            raw: text.as_str().into(),
            frame: Some(Frame { socket: number, text: text.as_str().into(), sent_bytes }),
            arrived: Instant::now(),
        };
        let (events, ending) = answer(state, request, &mut last);
        socket.send(events.iter().map(Value::to_string))?;
        if ending == Ending::Early {
            return stream.shutdown(std::net::Shutdown::Both);
        }
    }
}

fn error(status: u16, error: &Value) -> (Vec<Value>, Ending) {
    (vec![json!({ "type": "error", "status": status, "error": error })], Ending::Whole)
}

fn answer(state: &Shared, mut request: Request, last: &mut Option<Remembered>) -> (Vec<Value>, Ending) {
    let mut body = request.body();
    let is_lenient = state.lock().lenient;
    let losses = state.lock().losses;
    let mut take = |field: &str| body.as_object_mut().and_then(|fields| fields.shift_remove(field));
    if take("type") != Some("response.create".into()) || take("stream").is_some() {
        state.lock().rejections.push("a frame is not a `response.create` without `stream`".into());
    }
    let previous = take("previous_response_id");
    let remembered = last.take().filter(|last| Some(&last.id) == previous.as_ref() && last.losses == losses);
    if previous.is_some() && remembered.is_none() {
        return error(400, &json!({ "code": "previous_response_not_found", "message": "It is not here." }));
    }
    body["stream"] = true.into();
    // A lenient server keeps no items, so that a long conversation costs it nothing.
    if !is_lenient {
        let earlier = remembered.into_iter().flat_map(|last| last.items);
        body["input"] = earlier.chain(list(&body["input"]).iter().cloned()).collect();
        request.raw = body.to_string().into();
    }
    let mut reply = choose_reply(state, &mut request, &body);
    thread::sleep(reply.delay);
    if let Some((status, raw)) = &reply.raw {
        return error(*status, &serde_json::from_slice::<Value>(raw).unwrap_or_default()["error"]);
    }
    let mut rendered = rendered(state, &request, &body, &mut reply);
    let mut output = list(&rendered.whole["output"]).to_vec();
    if let Some(namespace) = body["tools"][0].get("tools").map(|_| &body["tools"][0]["name"]) {
        output
            .iter_mut()
            .filter(|item| item["type"] == "function_call")
            .for_each(|call| call["namespace"] = namespace.clone());
    }
    let items = list(&body["input"]).iter().cloned().chain(output).collect();
    *last = Some(Remembered { id: rendered.whole["id"].clone(), items, losses });
    if reply.ending == Ending::Whole {
        rendered.events.append(&mut rendered.closing);
    }
    (rendered.events, reply.ending)
}
