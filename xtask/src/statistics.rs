//! What is made of repeated timings.

use std::time::Duration;

pub(crate) fn median<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort_by(|a, b| a.partial_cmp(b).expect("a measurement is a number"));
    values.swap_remove(values.len() / 2)
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
