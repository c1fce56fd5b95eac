use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use nur_testkit::{Context, Reply, wait_until};

use super::{assert_has, assert_lacks, everywhere, hidden_from_rules};

/// A web server outside the sandbox, which can stand for the user's proxy too.
pub(super) struct Outside {
    pub(super) port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Outside {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let outside = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = outside.heads.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                heads.lock().unwrap().push(head.join("\n"));
                let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nanswered");
            }
        });
        outside
    }

    /// A test whose user has this server as their proxy, so that no name is ever looked up.
    pub(super) fn as_proxy(&self) -> Context {
        let url = format!("http://user:secret@127.0.0.1:{}", self.port);
        Context::new().env("http_proxy", &url).env("HTTPS_PROXY", &url).env("no_proxy", "127.0.0.1")
    }

    pub(super) fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

#[test]
#[cfg(target_os = "linux")]
fn another_local_port_is_refused_by_name_until_a_rule_allows_it() {
    everywhere(|setup| {
        let test = Context::new();
        let database = Outside::start();
        let rule = format!("net:localhost:{}", database.port);
        let port = database.port;
        let scripts = [
            format!("curl -sS http://localhost:{port}/"),
            format!("curl -sS --noproxy '' http://localhost:{port}/"),
            format!("curl -sS --noproxy '*' 'http://[::ffff:127.0.0.1]:{port}/'"),
        ];
        let scripts = scripts.each_ref().map(String::as_str);
        let (results, run) = setup.run(&test, "auto", &scripts);
        results.iter().for_each(|result| assert_has(result, &rule));
        assert_has(&run.stderr, &rule);
        assert_has(&run.json()["denied"].to_string(), &format!("localhost:{port}"));
        assert!(database.heads().is_empty());

        test.config(&format!("[permissions]\nallow = ['{rule}']\n"));
        assert_eq!(setup.results(&test, scripts).map(|result| result.trim().to_owned()), ["answered"; 3]);
    });
}

#[test]
fn a_host_is_refused_by_name_or_reached_through_the_users_proxy() {
    everywhere(|setup| {
        let proxy = Outside::start();
        let test = proxy.as_proxy();
        test.config("[permissions]\nallow = ['net:*.allowed.test']\n");
        let [plain, _, refused, variables] = setup.results(
            &test,
            [
                "curl -sS http://A.allowed.test/path",
                "curl -sS https://b.allowed.test/",
                "curl -sS http://other.test/; curl -sS https://other.test/",
                "env | grep -i proxy",
            ],
        );
        assert_eq!(plain.trim(), "answered");
        assert_has(&refused, "net:other.test");
        assert_lacks(&variables, "secret");
        let [get, connect] = proxy.heads().try_into().unwrap();
        assert_has(&get, "GET http://A.allowed.test/path ");
        assert_has(&connect, "CONNECT b.allowed.test:443 ");
        assert_has(&connect, "Proxy-Authorization: Basic dXNlcjpzZWNyZXQ=");
    });
}

#[test]
fn an_open_network_allows_all_but_what_is_denied() {
    everywhere(|setup| {
        let proxy = Outside::start();
        let database = Outside::start();
        let test = proxy.as_proxy();
        test.config("[sandbox]\nnetwork = true\n[permissions]\ndeny = ['net:denied.test']\n");
        let local = format!("curl -sS http://localhost:{}/", database.port);
        let results =
            setup.results(&test, ["curl -sS http://any.test/", &local, "curl -sS http://denied.test/"]);
        assert_eq!(results.map(|result| result.contains("answered")), [true, true, false]);
    });
}

#[test]
fn a_new_host_asks_once_while_its_connections_wait() {
    let proxy = Outside::start();
    let test = proxy.as_proxy();
    let fetch = hidden_from_rules(&test, "for n in 1 2 3; do curl -sS http://new.test/ & done; wait");
    test.script([fetch, Reply::text("All fetched.")]);
    let terminal = test.terminal(&["-y"]);
    terminal.submit("fetch").wait_for("net:new.test");
    assert!(proxy.heads().is_empty());
    terminal.send("\x1b[B").send("y").wait_for("All fetched.");
    assert_eq!(test.last_request().last_result().trim(), "answered".repeat(3));
}

#[test]
fn a_server_started_inside_answers_the_next_command_and_the_user() {
    everywhere(|setup| {
        let test = Context::new();
        test.write(
            "server.pl",
            "use IO::Socket::INET; my $s = IO::Socket::INET->new(Listen => 5) or die;
             open(F, '>', 'port.new'); print F $s->sockport; close F; rename 'port.new', 'port';
             while (my $c = $s->accept) { print $c \"served\\n\"; close $c }",
        );
        test.script([
            Reply::call("bash", serde_json::json!({ "command": "perl server.pl", "background": true })),
            hidden_from_rules(
                &test,
                "until [ -e port ]; do sleep 0.01; done; cat < /dev/tcp/127.0.0.1/$(cat port)",
            ),
            hidden_from_rules(&test, "until [ -e visited ]; do sleep 0.01; done"),
            Reply::text("done"),
        ]);
        let running = setup.start(&test, "auto");
        wait_until("the server is up", || test.exists("port"));
        let address = format!("127.0.0.1:{}", test.read("port"));
        let mut page = String::new();
        TcpStream::connect(address).unwrap().read_to_string(&mut page).unwrap();
        test.write("visited", "");
        assert_eq!(running.wait().success().json()["denied"], serde_json::json!([]));
        assert_eq!([page.trim(), test.last_request().results()[1].trim()], ["served"; 2]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn the_hosts_sockets_get_nothing_while_the_sandboxs_own_work() {
    use std::{
        io::ErrorKind,
        net::UdpSocket,
        os::{
            linux::net::SocketAddrExt,
            unix::net::{SocketAddr, UnixListener},
        },
    };

    everywhere(|setup| {
        let test = Context::new();
        let name = format!("nur-test-{}", fastrand::u64(..));
        let files =
            ["~/agent.sock", "in-project.sock"].map(|path| UnixListener::bind(test.path(path)).unwrap());
        let nameless = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let script = format!(
            r#"echo x > /dev/udp/127.0.0.1/{}
            perl -MIO::Socket::UNIX -e 'my $own = IO::Socket::UNIX->new(Local => "own.sock", Listen => 1);
            print "reached $_\n" for grep {{ IO::Socket::UNIX->new(Peer => $_) }} @ARGV, "\0{name}"' own.sock ~/agent.sock in-project.sock"#,
            udp.local_addr().unwrap().port()
        );
        let [result] = setup.results(&test, [&script]);
        assert_has(&result, "reached own.sock");
        assert_has(&result, "agent.sock belongs to the host");
        for listener in files.iter().chain([&nameless]) {
            listener.set_nonblocking(true).unwrap();
            assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        }
        udp.set_nonblocking(true).unwrap();
        assert_eq!(udp.recv(&mut [0; 8]).unwrap_err().kind(), ErrorKind::WouldBlock);
    });
}

#[test]
fn a_registry_is_refused_by_its_group_and_an_unmentioned_refusal_is_not_blamed() {
    let proxy = Outside::start();
    let test = proxy.as_proxy();
    test.config("[permissions]\nallow = ['net:@npm']\n");
    let scripts = [
        "curl -sS http://registry.npmjs.org/",
        "curl -so /dev/null http://pypi.org/; echo 1 test failed; exit 1",
    ];
    let [allowed, refused] = super::Setup::on(super::System::Full).results(&test, scripts);
    assert_eq!(allowed.trim(), "answered");
    assert_has(&refused, "net:@pypi");
    assert_has(&refused, "not the cause");
}
