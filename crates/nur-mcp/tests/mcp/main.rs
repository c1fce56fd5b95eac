//! The crate through its public interface, against a scripted server.

mod lifecycle;
mod offers;
mod scripted;

nur_process::warden_in_tests!();
