use std::{os::unix::ffi::OsStrExt, path::Path};

/// Puts `to` in place of each mention of the path `from`, or returns `None` if there is none. A longer
/// path that only starts or ends alike is no mention.
pub fn replace_path(bytes: &[u8], from: &Path, to: &Path) -> Option<Vec<u8>> {
    let from = from.as_os_str().as_bytes();
    let mut result = Vec::new();
    let mut copied = 0;
    for start in memchr::memmem::find_iter(bytes, from) {
        let end = start + from.len();
        if starts_path(&bytes[..start]) && !bytes.get(end).copied().is_some_and(continues_name) {
            result.extend(&bytes[copied..start]);
            result.extend(to.as_os_str().as_bytes());
            copied = end;
        }
    }
    (copied > 0).then(|| [&result, &bytes[copied..]].concat())
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.+@".contains(&byte) || !byte.is_ascii()
}

/// Whether a path can start after this text: after a separator, `file://` or a flag such as `-I`.
fn starts_path(before: &[u8]) -> bool {
    match before {
        [.., b'-', b'I' | b'L'] | [.., b':', b'/', b'/'] | [] => true,
        [.., last] => !continues_name(*last) && !b"/~}".contains(last),
    }
}
