//! Prints the scope of each host that is given, or of a few samples. It contacts none of them.

use nur_address::Scope;

fn main() {
    let mut hosts: Vec<String> = std::env::args().skip(1).collect();
    if hosts.is_empty() {
        hosts = ["localhost", "192.168.0.1", "example.com"].map(String::from).into();
    }
    for host in hosts {
        println!("{host}: {:?}", Scope::of_host(&host));
    }
}
