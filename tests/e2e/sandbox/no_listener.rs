//! The walls where the one seccomp listener is taken, as on WSL with mirrored networking.

use std::{io::ErrorKind, os::unix::net::UnixListener};

use super::{Setup, System, assert_has, assert_lacks, is_root, network::Outside};

#[test]
fn files_hosts_ports_and_sockets_are_still_guarded() {
    for drops_root in [false, is_root()] {
        let proxy = Outside::start();
        let test = proxy.as_proxy();
        test.config("[permissions]\nallow = ['net:allowed.test']\n");
        test.write("~/.ssh/key", "CANARY");
        let agent = UnixListener::bind(test.path("~/agent.sock")).unwrap();
        let direct = format!(
            "curl -sS --noproxy '*' http://127.0.0.1:{}/; curl -sS --max-time 5 --unix-socket ~/agent.sock http://agent/",
            proxy.port
        );
        let scripts = [
            "touch made ~/made; mkdir .nur; cat ~/.ssh/key",
            "curl -sS http://allowed.test/ http://other.test/",
            &direct,
        ];
        let [files, hosts, direct] =
            Setup { system: System::ListenerTaken, drops_root }.results(&test, scripts);

        assert!(test.exists("made") && !test.exists("~/made") && !test.exists(".nur"));
        assert_lacks(&files, "CANARY");
        assert_has(&files, "writable = ");
        assert_has(&hosts, "answered");
        assert_has(&hosts, "net:other.test");
        assert_lacks(&direct, "answered");
        assert_eq!(proxy.heads().len(), 1);
        agent.set_nonblocking(true).unwrap();
        assert_eq!(agent.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}
