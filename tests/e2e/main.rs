//! Tests of behaviour, through the real binary and against the strict scripted model.
