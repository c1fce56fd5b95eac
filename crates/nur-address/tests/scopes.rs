use nur_address::Scope;

#[test]
fn every_spelling_of_a_host_has_its_scope() {
    for (expected, hosts) in [
        (Scope::Local, "localhost LOCALHOST. app.localhost 127.0.0.1 127.9.9.9 0.0.0.0 ::1 [::1] [::]"),
        (Scope::Local, "[::ffff:127.0.0.1]"),
        (Scope::LinkLocal, "169.254.0.9 [fe80::1] [::ffff:169.254.0.9] [64:ff9b::a9fe:9]"),
        (Scope::Private, "10.1.2.3 172.16.0.1 192.168.0.1 100.64.0.1 0.1.2.3 224.0.0.1 [fd00::1] [ff02::1]"),
        (Scope::Private, "[::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [64:ff9b::7f00:1]"),
        (Scope::Public, "example.test localhost.example.test notlocalhost 203.0.113.9 172.32.0.1"),
        (Scope::Public, "100.128.0.1 [2001:db8::1] [::ffff:203.0.113.9] [64:ff9b::cb00:7109]"),
    ] {
        for host in hosts.split(' ') {
            assert_eq!(Scope::of_host(host), expected, "{host}");
        }
    }
}
