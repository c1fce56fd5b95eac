use serde_json::{Value, json};

use crate::seat::Seat;

const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "intro",
   "metadata": {},
   "source": "# Caf\u00e9"
  },
  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "plot",
   "metadata": {"scale": 1e-05},
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["3\n"]},
    {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}},
    {"output_type": "error", "ename": "KeyError", "evalue": "'b'", "traceback": ["\u001b[31mline 2\u001b[0m"]}
   ],
   "source": [
    "rate = \"3\"\n",
    "print(rate)"
   ]
  }
 ],
 "metadata": {"kernel": "python3"},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

#[tokio::test]
async fn an_edit_of_a_cell_changes_no_other_byte() {
    let mut seat = Seat::new(&[("n.ipynb", NOTEBOOK.as_bytes())]);
    seat.call(
        "edit_file",
        json!({"path": "n.ipynb", "old_string": "\"3\"\nprint", "new_string": "\"4\"\nshow"}),
    )
    .await;
    seat.call("apply_patch", json!({"patch": "*** Begin Patch\n*** Update File: n.ipynb\n-show(rate)\n+draw(rate)\n*** End Patch"})).await;
    seat.call("edit_file", json!({"path": "n.ipynb", "old_string": "python3", "new_string": "pypy"})).await;
    let expected =
        NOTEBOOK.replace(r#"\"3\""#, r#"\"4\""#).replace("print", "draw").replace("python3", "pypy");
    assert_eq!(String::from_utf8(seat.read("n.ipynb")).unwrap(), expected);
}

#[tokio::test]
async fn cells_are_shown_added_replaced_and_deleted() {
    let mut seat = Seat::new(&[("n.ipynb", NOTEBOOK.as_bytes())]);
    seat.call("read_file", json!({"path": "n.ipynb"})).await;
    for (tool, mut arguments) in [
        ("write_file", json!({"content": "[Cell 1: code]"})),
        ("edit_file", json!({"old_string": "rate", "new_string": "r"})),
        ("edit_file", json!({"cell": 9, "new_string": ""})),
        ("edit_file", json!({"cell": 0, "edit_mode": "insert", "new_string": "import os\nos.sep"})),
        ("NotebookEdit", json!({"cell_id": "intro", "edit_mode": "delete", "new_source": ""})),
        ("NotebookEdit", json!({"cell_id": "plot", "cell_type": "markdown", "new_source": "Gone."})),
    ] {
        arguments["notebook_path"] = "n.ipynb".into();
        seat.call(tool, arguments).await;
    }
    let json = String::from_utf8(seat.read("n.ipynb")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["cells"].as_array().unwrap().len(), 2);
    insta::assert_snapshot!(seat.finish() + &json);
}
