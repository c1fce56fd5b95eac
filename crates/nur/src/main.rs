fn main() {
    clap::Command::new("nur").version(env!("CARGO_PKG_VERSION")).get_matches();
}
