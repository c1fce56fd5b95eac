//! Secret files, and the masking of their values.

use super::*;

#[test]
fn a_secret_file_asks_even_in_auto_and_a_search_skips_it() {
    let test = Context::new();
    test.write(".env", "API_KEY=value-of-the-key\n");
    test.write(".env.example", "API_KEY=sample\n");
    let search = Reply::call("grep", json!({ "pattern": "API_KEY" }));

    let (results, output) =
        call(&test, &["-y"], [read(".env"), Reply::bash("cat .env"), search, read(".env.example")]);

    assert!(denied(&output) == 2 && results[3].contains("sample"));
    assert!(!test.last_request().contains("value-of-the-key"));
    output.says("read_file:.env");
}

#[test]
fn secret_values_are_masked_in_results_live_output_and_spilled_files() {
    let test = Context::new().env("SERVICE_TOKEN", "value-of-the-variable");
    test.write("api/.env", "DB_PASSWORD='value-of-the-file'\r\nNODE_ENV=development\r\n");
    test.write("copy.txt", "value-of-the-variable\n");
    test.write("show.sh", "printf value-of-; sleep 0.1; echo the-file; cat api/.env copy.txt; seq 20000");
    test.script([Reply::bash("sh show.sh"), read("copy.txt"), Reply::text("Bye")]);

    let output = test.run(&["-p", "go", "-y", "--output", "ndjson"]).success();

    let result = &test.last_request().results()[0];
    assert!(result.contains("DB_PASSWORD='[masked]'") && result.contains("NODE_ENV=development"), "{result}");
    let stored = test.sh("cat ~/.nur/tool-results/* ~/.nur/sessions/*.jsonl");
    let live: String = output.ndjson().iter().filter_map(|event| event["text"].as_str()).collect();
    for text in [stored, live, test.last_request().body().to_string()] {
        assert!(!text.contains("value-of-the-"));
    }
}
