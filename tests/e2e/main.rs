//! End-to-end tests: the real binary, against a strict scripted model.

mod headless;
