//! The time to mask heavy output as the number of secrets grows, and to find the files of a large tree.

use std::{fs, hint::black_box, time::Instant};

use nur_secrets::Secrets;

fn main() -> std::io::Result<()> {
    let output = "a line of output, with http://localhost:3000/ in it\n".repeat(20_000);
    for count in [1, 20, 2_000] {
        let secrets = Secrets::default();
        for number in 0..count {
            secrets.add_key(&format!("secret-value-{number:020}"));
        }
        time(&format!("{count} secrets in 1 MB"), || drop(black_box(secrets.masker().mask(&output))));
    }
    for files in [2_000, 20_000] {
        let root = tempfile::tempdir()?;
        for number in 0..files {
            let directory = root.path().join(format!("{}/{}", number / 1000, number / 20));
            fs::create_dir_all(&directory)?;
            fs::write(directory.join(format!("{number}.rs")), "")?;
        }
        let secrets = Secrets::default();
        secrets.add_tree(root.path());
        time(&format!("first look at {files} files"), || secrets.refresh());
        (0..5).for_each(|_| secrets.refresh());
        time("a later look", || secrets.refresh());
    }
    Ok(())
}

fn time(name: &str, work: impl FnOnce()) {
    let start = Instant::now();
    work();
    println!("{name:<28} {:>10.1?}", start.elapsed());
}
