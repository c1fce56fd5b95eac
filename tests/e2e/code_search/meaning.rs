//! Search by meaning, with models that know only that a car is an automobile.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
    mpsc,
};

use nur_testkit::{Context, Reply, wait_until};
use serde_json::{Map, Value, json};

use super::{code_search, project, search};

/// A BERT of one layer that does nothing, so a text's vector is the mean of its words'.
fn tiny_model() -> [(&'static str, Vec<u8>); 3] {
    let none = [0.0; 4];
    let car = [1.0, -1.0, 0.0, 0.0];
    let header = [0.0, 0.0, 1.0, -1.0];
    let mut index = Map::new();
    let mut data = Vec::new();
    let mut tensor = |name: String, shape: &[usize], values: &[f32]| {
        let start = data.len();
        data.extend(values.iter().cycle().take(shape.iter().product()).flat_map(|value| value.to_le_bytes()));
        index.insert(name, json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]}));
    };
    tensor("embeddings.word_embeddings.weight".into(), &[5, 4], &[none, none, car, car, header].concat());
    tensor("embeddings.position_embeddings.weight".into(), &[16, 4], &none);
    tensor("embeddings.token_type_embeddings.weight".into(), &[1, 4], &none);
    for norm in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        tensor(format!("{norm}.LayerNorm.weight"), &[4], &[1.0]);
        tensor(format!("{norm}.LayerNorm.bias"), &[4], &none);
    }
    for linear in "attention.self.query attention.self.key attention.self.value attention.output.dense intermediate.dense output.dense".split(' ') {
        tensor(format!("encoder.layer.0.{linear}.weight"), &[4, 4], &none);
        tensor(format!("encoder.layer.0.{linear}.bias"), &[4], &none);
    }
    let index = Value::from(index).to_string().into_bytes();
    let config = json!({
        "model_type": "bert", "vocab_size": 5, "hidden_size": 4, "intermediate_size": 4, "type_vocab_size": 1,
        "max_position_embeddings": 16, "num_attention_heads": 2, "num_hidden_layers": 1, "layer_norm_eps": 1e-12,
    });
    [
        ("config.json", config.to_string().into()),
        ("vocab.txt", "[CLS]\n[SEP]\ncar\nautomobile\nheader\n".into()),
        ("model.safetensors", [&(index.len() as u64).to_le_bytes(), &index[..], &data].concat()),
    ]
}

/// Calls `observe` with each text that it is sent.
fn serve_embeddings(test: &Context, observe: impl Fn(&str) + Send + Sync + 'static) {
    test.config(&format!(
        "indexing = true\n[embeddings]\nbase_url = '{}'\nmodel = 'm'\napi_key = 'embed-key'",
        test.url()
    ));
    test.route("/v1/embeddings", move |headers, body| {
        let request: Value = serde_json::from_slice(body).unwrap();
        assert_eq!((headers["authorization"].as_str(), &request["model"]), ("Bearer embed-key", &json!("m")));
        assert!(request["input"].as_array().unwrap().len() <= 10, "more than DashScope takes");
        let item = |(index, text): (usize, &Value)| {
            let text = text.as_str().unwrap();
            observe(text);
            let is_car = text.contains("car") || text.contains("automobile");
            json!({"index": index, "embedding": if is_car { [1, 0] } else { [0, 1] }})
        };
        Reply::json(200, json!({"data": Vec::from_iter(request["input"].as_array().unwrap().iter().enumerate().rev().map(item))}))
    });
}

#[test]
fn a_model_in_a_folder_finds_what_shares_no_word_with_the_query() {
    let test = project();
    assert!(search(&test, "car").contains("Nothing matches"));
    for (name, bytes) in tiny_model() {
        test.write(format!("~/model/{name}"), bytes);
    }
    test.config("indexing = true\n[embeddings]\nmodel = '~/model'");
    test.run(&["index"]).success().says("4 chunks are embedded");
    assert!(search(&test, "car").starts_with("src/garage.py"));

    test.write("~/model/model.safetensors", "cut short");
    test.run(&["index"]).exits(1).says("model.safetensors");
    test.run(&["index", "search", "automobile"]).success().says("keyword alone").says("garage.py");
}

#[test]
fn the_model_is_downloaded_once_into_the_usual_cache() {
    let test = project();
    let hub = format!("http://127.0.0.1:{}/", test.port());
    let test = test.env("HF_ENDPOINT", hub);
    test.config("indexing = true");
    test.run(&["index"]).exits(1).says("could not download").says("404");

    let repository = "/sentence-transformers/all-MiniLM-L6-v2/resolve";
    let downloads = Arc::new(AtomicUsize::new(0));
    for (name, bytes) in tiny_model() {
        let moved = move |_: &_, _: &_| {
            Reply::raw(302, "").header("location", &format!("/cdn/{name}")).header("x-repo-commit", "abc123")
        };
        test.route(&format!("{repository}/main/{name}"), moved);
        test.route(&format!("{repository}/abc123/{name}"), moved);
        let downloads = downloads.clone();
        test.route(&format!("/cdn/{name}"), move |headers, _| {
            assert!(!headers.contains_key("authorization"));
            downloads.fetch_add(usize::from(name == "model.safetensors"), Relaxed);
            Reply::raw(200, bytes.clone())
        });
    }
    test.run(&["index"]).success();
    assert!(search(&test, "car").starts_with("src/garage.py"));
    assert!(test.exists(
        "~/.cache/huggingface/hub/models--sentence-transformers--all-MiniLM-L6-v2/snapshots/abc123/vocab.txt"
    ));
    assert_eq!(downloads.load(Relaxed), 1);
}

#[test]
fn an_endpoint_is_sent_each_chunk_once_and_no_secret_file() {
    let test = project();
    let sent = Arc::new(Mutex::new(Vec::<String>::new()));
    test.write(".env", "TOKEN=canary");
    let log = sent.clone();
    serve_embeddings(&test, move |text| log.lock().unwrap().push(text.into()));
    test.run(&["index"]).success();
    test.sh("echo 'fn added() {}' >> src/wire.rs");
    test.run(&["index"]).success();
    assert!(search(&test, "car").starts_with("src/garage.py"));
    let sent = sent.lock().unwrap().concat();
    assert!(
        sent.contains("added") && sent.matches("parseHttpHeader").count() == 1 && !sent.contains("canary")
    );
}

#[test]
fn while_it_fills_in_the_background_search_answers_by_keyword_and_says_so() {
    let test = project();
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    serve_embeddings(&test, move |_| assert!(held.lock().unwrap().recv().is_err()));
    test.script([code_search("automobile"), Reply::text("first"), code_search("car"), Reply::text("second")]);
    let terminal = test.terminal(&[]);
    terminal.submit("look").wait_for_done("first");
    let result = test.last_request().last_result();
    assert!(result.starts_with("Ranked by keyword alone") && result.contains("garage.py"), "{result}");

    drop(release);
    wait_until("the vectors", || test.run(&["index", "status"]).stdout.contains("4 chunks are embedded"));
    terminal.submit("again").wait_for_done("second");
    assert!(test.last_request().last_result().starts_with("src/garage.py"));
}

#[test]
fn a_note_is_recalled_by_meaning() {
    let test = Context::new();
    serve_embeddings(&test, |_| {});
    test.write("~/.nur/memory.md", "- The automobile is blue.\n- Use tabs.\n");
    wait_until("the recall", || {
        test.run(&["-p", "paint my car"]).success();
        test.last_request().contains("automobile is blue")
    });
    assert!(!test.last_request().contains("Use tabs"));
}

#[test]
fn an_endpoints_rate_limit_is_waited_out() {
    let test = project();
    serve_embeddings(&test, |_| {});
    let requests = AtomicUsize::new(0);
    test.route("/v1/embeddings", move |_, _| match requests.fetch_add(1, Relaxed) {
        0 => Reply::error(429, "slow down"),
        _ => Reply::json(200, json!({ "data": vec![json!({ "embedding": [1, 0] }); 4] })),
    });
    test.run(&["index"]).success().says("4 chunks are embedded");
}
