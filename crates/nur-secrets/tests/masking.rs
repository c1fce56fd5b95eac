use std::{fs, path::Path};

use nur_secrets::{MASK, Masker, Secrets};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use tempfile::TempDir;

struct Project {
    root: TempDir,
    secrets: Secrets,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self { root: tempfile::tempdir().unwrap(), secrets: Secrets::default() };
        project.secrets.add_tree(project.root.path());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn masker(&self) -> Masker {
        self.secrets.refresh();
        self.secrets.masker()
    }

    fn hides(&self, value: &str) -> bool {
        self.masker().mask(value) == MASK
    }
}

#[test]
fn a_secret_is_found_however_its_file_holds_it() {
    for (name, text, value) in [
        (".env", "\u{feff}API_KEY=abcdef12\r\n", "abcdef12"),
        (".env", "export DB_PASSWORD = \"two words 1\" # why", "two words 1"),
        (".env", "DB_PASSWORD=/x9.Kq2!zP", "/x9.Kq2!zP"),
        (".env", "BLOB=Endpoint=https://a.test/;AccountKey=Zm9vYmFy/YmF6MTIz==;", "Zm9vYmFy/YmF6MTIz=="),
        (".mcp.json", "{\n\"Authorization\": \"Bearer zQ1x8Kp3Lm9Vb2Nc\"\n}", "zQ1x8Kp3Lm9Vb2Nc"),
        (".git/config", "extraheader = AUTHORIZATION: basic eC1hY2Nlc3MtdG9rZW4=", "eC1hY2Nlc3MtdG9rZW4="),
        (".npmrc", "GH_PAT=zQ1x8Kp3Lm9Vb2Nc", "zQ1x8Kp3Lm9Vb2Nc"),
        (".npmrc", "WEBHOOK_URL=https://hooks.example.test/T1/a8Hk2LmQ9xZp4Rt7", "a8Hk2LmQ9xZp4Rt7"),
        (".env", "DB_PASSWORD=Summer2024.key", "Summer2024.key"),
        (".env", "DB_PASSWORD=correct-horse-sample-staple", "correct-horse-sample-staple"),
        (".env~", "API_KEY=abcdef12", "abcdef12"),
        (".codex/config.toml", "api_key = \"abcdef12\"", "abcdef12"),
        (".cursor/mcp.json", r#"{"env": {"API_KEY": "abcdef12"}}"#, "abcdef12"),
        ("terraform.tfstate", r#"{"password": "abcdef12"}"#, "abcdef12"),
        (".env", "# DB_PASSWORD=prod-Zq81xLp", "prod-Zq81xLp"),
        (".env", "##SECRET_KEY_BASE='p@ss#word'", "p@ss#word"),
        (".env", "TOKEN=new-value-1 # was Zq81xLpAa3", "Zq81xLpAa3"),
        (".env", "# the old key: a-long-passphrase-here", "a-long-passphrase-here"),
        (".env", "STRIPE=9f86d081884c7d659a2f", "9f86d081884c7d659a2f"),
        (".env", "SALT=/wJalrXUtnFEMI7K/MDENGbPx==", "/wJalrXUtnFEMI7K/MDENGbPx=="),
        (".env", "DB=postgres://me:p%40ssw0rd@db/app", "p@ssw0rd"),
        (".env", "DB=Server=db;User Id=me;Password=hunter22;", "hunter22"),
        (".env", "HOOK=https://hooks.example.test/T1/a8Hk2LmQ9xZp4Rt7", "a8Hk2LmQ9xZp4Rt7"),
        (
            ".env",
            r#"K="-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----END PRIVATE KEY-----""#,
            "MIIEvQIBADANBgkq",
        ),
        (".env", r#"CREDS='{"web":{"secret":"hunter22","uri":"https://a.test"}}'"#, "hunter22"),
        (".env", "DB=postgres://me:hun/ter?22@db/app", "hun/ter?22"),
        (".env", "DB_PASSWORD=Summer2024!x\nMYSQL_ROOT=Summer2024!x", "Summer2024!x"),
        (".env", "DB_PASSWORD=${DB_PASSWORD:-fallback!1}", "fallback!1"),
        (".env", "DSN=root:hunter22!x@tcp(db:3306)/app", "hunter22!x"),
        (".env", r#"DB_PASSWORD="pa\"ss\$word""#, "pa\"ss$word"),
        (".env", r#"DB_PASSWORD='pa"ss\word'"#, r#"pa\"ss\\word"#),
        (".env", "<server><id>a</id><password>hunter22</password></server>", "hunter22"),
        (".npmrc", r#"<add key="ClearTextPassword" value="hunter22" />"#, "hunter22"),
        (".npmrc", r#"registry = { url = "a", token = "hunter22" }"#, "hunter22"),
        ("secrets.yml", "db:\n  password: >-\n    hunter22\n", "hunter22"),
        ("secrets.yml", "api_key: 'k3y!with.dots'", "k3y!with.dots"),
        (
            "service-account.json",
            r#""private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----END PRIVATE KEY-----\n""#,
            "MIIEvQIBADANBgkq",
        ),
        ("secrets.yml", "smtp_pass: hunter22", "hunter22"),
        ("secrets.json", "{\n \"tokens\": [\n  \"Zq81xLpT7vB2mN4k\"\n ]\n}", "Zq81xLpT7vB2mN4k"),
        (".env-local", "MYSQL_PW=hunter22", "hunter22"),
        ("prod.tfvars", "db_password = \"hunter22\"", "hunter22"),
        ("credentials.json", r#"{"installed":{"client_secret":"hunter22"}}"#, "hunter22"),
        ("deploy/prod.env", "password: hunter22", "hunter22"),
        ("build/a/b/c/.env.local", "PGPASSWORD=hunter22", "hunter22"),
        ("a.pem", "-----BEGIN RSA PRIVATE KEY-----\nMIIEvQIBADANBgkq\n", "MIIEvQIBADANBgkq"),
        ("config/master.key", "9f86d081884c7d659a2feaa0c55ad015", "9f86d081884c7d659a2feaa0c55ad015"),
        (".netrc", "machine example.test login me password hunter22", "hunter22"),
        (".pgpass", "db:5432:app:me:hunter22", "hunter22"),
        (".npmrc", "//registry.example.test/:_authToken=abcdef12", "abcdef12"),
        (".git/config", "[remote \"origin\"]\n\turl = https://me:hunter22@example.test/x", "hunter22"),
    ] {
        assert!(Project::with(&[(name, text)]).hides(value), "{name}: {text}");
    }
}

#[test]
fn a_file_in_utf_16_is_read() {
    let project = Project::with(&[]);
    let text = "\u{feff}API_KEY=abcdef12\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    project.write(".env", text.collect::<Vec<_>>());
    assert!(project.hides("abcdef12"));
}

#[test]
fn words_numbers_and_settings_are_left_alone() {
    let text = "POSTGRES_PASSWORD=postgres\nADMIN_PASSWORD=Changeme\nPIN_SECRET=12345678\nTOKEN_TTL=86400000\n\
        NODE_ENV=development\nAWS_REGION=eu-central-1\nIMAGE=postgres:16-alpine\nAPP_NAME=\"My Application 2024\"\n\
        MODEL=text-embedding-3-small\nURL=http://localhost:3000/api/v1/customers\nJWT_KEY_FILE=keys/private-2024.pem\n\
        TLS_KEY=/etc/ssl/private/server.key\nAPI_KEY=${OTHER_KEY}\nSMTP_PASSWORD=<your-password>\nEMPTY_KEY=\n\
        DB_NAME=myapp_development\nDB_PASSWORD=myapp_development\nHOST=db1.internal.example.test\n\
        DB=postgres://postgres:postgres@db:5432/app\n# Copy this file to production and fill it in\n\
        PARTITION_KEY=customer_account_id\nTOKEN_LIFETIME=60*60*24\nSTORAGE=S3Boto3Storage\nAPI_KEY=your_api_key_here\n\
        AUTH_USER_TABLE=application_users\nTOKEN_ENCODING=cl100k_base\nKEY_VAULT=my-company-vault-prod\n\
        GOOGLE_APPLICATION_CREDENTIALS=service-account.json\nSSL_KEY=certs/server.key\nAUTH_SERVER=localhost:8080\n\
        PASSWORD_RESET_SUBJECT=\"Reset your password\"\nPASSWORD_HASHER=argon2id\nTOKEN_EXPIRES_IN=\"15 minutes\"\n\
        MAIL_PASSWORD=example_password_1\nJWT_SECRET=replace-with-a-long-random-string\n\
        AUTH_MODULE=app.auth.backends\nS3_KEY=uploads/images\nOAUTH_PROVIDERS=google,github,facebook\n\
        PASSWORD_HASHERS=argon2id\n# Secret key: used to sign the session cookies\n\
        REGISTRY=https://registry.test:8443/npm/@scope\n\
        -----BEGIN CERTIFICATE-----\nMIIFazCCA1OgAwIBAgIRAIIQz7DSQONZRGPgu2OCiwAw\n-----END CERTIFICATE-----\n";
    let project = Project::with(&[(".env", text), (".env.example", "API_KEY=sample-1234")]);
    let deployment = "secretKey: DATABASE_PASSWORD\nkey: prod/app/db\npassword: <%= ENV[\"PASSWORD\"] %>\n";
    project.write("secrets.yaml", deployment);
    assert_eq!(project.masker().mask(deployment), deployment);
    let translations = r#"{"forgotPassword": "Forgot password?"}"#;
    project.write("locales/en/auth.json", translations);
    assert_eq!(project.masker().mask(translations), translations);
    project.secrets.add_key("ollama");
    project.secrets.add_variable("PWD", "/home/me/project2024");
    project.secrets.add_variable("BUILD", "9f86d081884c7d659a2f");
    project.secrets.add_withheld_variable("KEYCLOAK_URL", "http://localhost:8080");
    let text =
        format!("{text} sample-1234 ollama /home/me/project2024 9f86d081884c7d659a2f http://localhost:8080");
    assert_eq!(project.masker().mask(&text), text);
}

#[test]
fn a_storage_key_is_a_credential() {
    let secrets = Secrets::default();
    secrets.add_variable("AZURE_STORAGE_KEY", "Hx4Pn8Ws2Jd6Kw3Rd7Mc5Vt1==");
    assert_eq!(secrets.masker().mask("Hx4Pn8Ws2Jd6Kw3Rd7Mc5Vt1=="), MASK);
    let constant = "const STORAGE_KEY = 'i18nextLng';";
    assert_eq!(secrets.masker().mask(constant), constant);
    assert_eq!(secrets.masker().mask("STORAGE_KEY ='q7Lm2Xv9Tb4'"), "STORAGE_KEY ='[masked]'");
}

#[test]
fn a_routing_or_project_key_is_a_credential_only_if_it_is_random() {
    for (name, value, is_secret) in [
        ("PAGERDUTY_ROUTING_KEY", "e93facc04764012d7bfb002500d5d1a6", true),
        ("BASE_PROJECT_KEY", "a0abcyxz_Hx4Pn8Ws2Jd6Kw3Rd7Mc5Vt1", true),
        ("ROUTING_KEY", "orders.*.v1.eu1.*.region2.created.*", false),
        ("SONAR_PROJECT_KEY", "com.example:billing-service", false),
    ] {
        let secrets = Secrets::default();
        let url = format!("https://example.test/?{}={value}", name.to_lowercase());
        for text in [format!("{name}={value}"), url] {
            assert_eq!(secrets.masker().mask(&text).contains(MASK), is_secret, "{text}");
        }
        secrets.add_variable(name, value);
        assert_eq!(secrets.masker().mask(value) == MASK, is_secret, "{name}");
    }
}

#[test]
fn credentials_are_known_by_their_shape() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let masker = Secrets::default().masker();
    for (text, expected) in [
        (
            "origin https://me:hunter22@example.test/x (push)",
            "origin https://me:[masked]@example.test/x (push)",
        ),
        ("postgres://app:aB3{x9Qz7Lm@db?password=$ecr3tPw99", "postgres://app:[masked]@db?password=[masked]"),
        ("SECRET_KEY = 'django-insecure-a8#k2(x9$zq!7m@w3^v_5t=0p&r1n+6b4c*e'", "SECRET_KEY = '[masked]'"),
        ("DB_PASSWORD = \"q7Lm2Xv9Tb4R\"", "DB_PASSWORD = \"[masked]\""),
        ("redis://:p@ssw0rd@cache", "redis://:[masked]@cache"),
        ("https://9f86d081884c7d659a2f@example.test", "https://[masked]@example.test"),
        (
            "https://a.test/?page=2&access_token=abcdef12&x=1",
            "https://a.test/?page=2&access_token=[masked]&x=1",
        ),
        (&format!("token: {token}."), "token: [masked]."),
        (
            "1\t-----BEGIN RSA PRIVATE KEY-----\n2\tMIICXgIBAAKBgQDa1B2c3D4e5F6+g7H8/i9J0\n3\t-----END RSA PRIVATE KEY-----\n9f86d081884c7d659a2f",
            "1\t-----BEGIN RSA PRIVATE KEY-----\n2\t[masked]\n3\t-----END RSA PRIVATE KEY-----\n9f86d081884c7d659a2f",
        ),
        (
            r"key: -----BEGIN PRIVATE KEY-----\nMIICXgIBAAKBgQDa1B2c3D4e5F6\n-----END",
            r"key: -----BEGIN PRIVATE KEY-----\n[masked]\n-----END",
        ),
    ] {
        assert_eq!(masker.mask(text), expected);
    }
    for text in [
        r#"if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) return new PKCS8EncodedKeySpec(der);"#,
        "ssh://git@example.test:22/x https://registry.test/@scope/name@1.2.3 https://a.test/?key=created_at",
        "https://a.test/?api_key=%(api_key)s&token=:reset_token&secret=YOUR_APP_SECRET_HERE docker://node:20-alpine3.19@sha256:ab",
        "postgres://user:password@db postgres://${USER}:${PASSWORD}@db https://x:$TOKEN@a.test ghp_short",
        "`https://a.test/?api_key=${encodeURIComponent(key)}&token=${user?.token}` https://a.test/?token=$token2",
        "f'https://a.test/?api_key={os.getenv(KEY)}' Go to https://a.test/?token={token}. amqp://me:{{pass|urlencode}}@h",
    ] {
        assert_eq!(masker.mask(text), text);
    }
}

#[test]
fn a_shown_line_that_only_sets_a_secret_variable_gives_its_value() {
    const VALUE: &str = "q7Lm2Xv9+Tb4Rz8Kc3Nk";
    for (line, is_secret) in [
        ("STRIPE_KEY=VALUE", true),
        ("-STRIPE_KEY=VALUE\r", true),
        ("+# OLD_TOKEN='VALUE'", true),
        ("12\texport AWS_SECRET_ACCESS_KEY=\"VALUE\" # work", true),
        ("1a2b3c4:deploy.sh:7:  DB_PASSWORD=VALUE", true),
        ("declare -x API_TOKEN=\"VALUE\"", true),
        ("< ENV API_TOKEN=VALUE", true),
        ("1a2b3c4 (Ann 2020-01-01 7) readonly API_TOKEN=VALUE;", true),
        ("SECRET_KEY = 'VALUE'", true),
        ("export const API_KEY = \"VALUE\";", true),
        ("API_TOKEN := VALUE", true),
        ("ENV API_TOKEN=VALUE \\", true),
        ("API_KEY = VALUE", false),
        ("const TOKEN_KEY = 'auth0AccessToken';", false),
        ("API_KEY == 'VALUE'", false),
        ("API_KEY=\"x$(VALUE)\"", false),
        ("AUTH_COMMIT=VALUE", false),
        ("KEY_SHA256=VALUE", false),
        ("SECRET_KEY=0123456789abcdef", false),
        ("CACHE_KEY=VALUE", false),
        ("STRIPE_PUBLIC_KEY=VALUE", false),
        ("BUILD=VALUE", false),
        ("JWT_SECRET=VALUE npm test", false),
        ("JWT_SECRET='VALUE' npm test", false),
        ("> cross-env JWT_SECRET=VALUE", false),
        ("API_KEY=decode(VALUE)", false),
        ("API_KEY=$VALUE", false),
        ("SSH_KEY=~/.ssh/VALUE", false),
    ] {
        let secrets = Secrets::default();
        let line = line.replace("VALUE", VALUE);
        let expected = if is_secret { line.replace(VALUE, MASK) } else { line.clone() };
        assert_eq!(secrets.masker().mask(&line), expected);
        assert_eq!(secrets.masker().for_reply().mask(&line), line);
        secrets.add_output(&format!("first\n{line}\nlast\n"));
        assert_eq!(secrets.masker().mask(VALUE) == MASK, is_secret, "{line}");
    }
}

#[test]
fn a_flood_of_shown_variables_leaves_room_for_other_secrets() {
    let secrets = Secrets::default();
    secrets.add_output(&(0..110_000).map(|n| format!("API_KEY=q7Lm2Xv9{n}\n")).collect::<String>());
    let (key, lines) = private_key();
    secrets.add_output(&key);
    secrets.add_variable("PGPASSWORD", "hunter22");
    let shown = secrets.masker().mask(&format!("hunter22 {}\nAPI_KEY=Zt5Gq9Vb3Nk7", lines[1])).into_owned();
    assert_eq!(shown, "[masked] [masked]\nAPI_KEY=[masked]");
}

#[test]
fn live_output_hides_a_variable_that_there_is_no_room_to_learn() {
    let secrets = Secrets::default();
    secrets.add_output(&(0..2_000).map(|n| format!("API_KEY=q7Lm2Xv9{n}\n")).collect::<String>());
    let mut scanner = secrets.scanner();
    let pieces = ["A_TOKEN=Hx4Pn8Ws2Jd6\nB_TOKEN=", "Kw3Rd7", "Mc5Vt1\nexport C_TOKEN='Zt5Gq9Vb3Nk7'"];
    let shown = pieces.map(|piece| scanner.push(piece)).concat() + &scanner.finish();
    assert_eq!(shown, "A_TOKEN=[masked]\nB_TOKEN=[masked]\nexport C_TOKEN='[masked]'");
}

#[test]
fn live_output_keeps_a_known_value_whole_for_the_masker() {
    let secrets = Secrets::default();
    secrets.add_variable("DB_PASSWORD", "Hx4Pn8Ws2 #Jd6Kw3");
    let line = secrets.scanner().push("DB_PASSWORD=Hx4Pn8Ws2 #Jd6Kw3\n");
    assert_eq!(secrets.masker().for_reply().mask(&line), "DB_PASSWORD=[masked]\n");
}

#[test]
fn a_block_hides_none_of_the_variables_after_it() {
    let (key, lines) = private_key();
    let [joined, certificate] = [key.replace('\n', " "), key.replace("PRIVATE KEY", "CERTIFICATE")];
    for (above, hides_key) in [
        ("# It starts with -----BEGIN PRIVATE KEY-----".to_owned(), false),
        ("# It starts with -----BEGIN CERTIFICATE-----".to_owned(), false),
        (format!("CA=\"{}\"", certificate.replace('\n', " ")), false),
        (format!("CA=\"{certificate}\""), false),
        (format!("SIGNING=\"{joined}\""), true),
        (format!("SIGNING=\"{key}\""), true),
    ] {
        let file = format!("{above}\nDB_PASSWORD=correct-horse-battery\nNODE_ENV=development\n");
        let masker = Project::with(&[(".env", &file)]).masker();
        assert_eq!(
            masker.mask("correct-horse-battery NODE_ENV=development"),
            "[masked] NODE_ENV=development"
        );
        assert!(lines.iter().all(|line| (masker.mask(line) == MASK) == hides_key), "{above}");
    }
}

#[test]
fn a_private_key_is_masked_however_its_lines_are_joined() {
    let (key, _) = private_key();
    let armoured =
        key.replace("PRIVATE KEY-----", "PGP PRIVATE KEY BLOCK-----").replacen('\n', "\nVersion: 2\n\n", 1);
    let joined = [" ", "", "\r\n", "', '", "\",\""].map(|between| key.replace('\n', between));
    let cut_short = format!("{}...\n", &joined[1][..100]);
    for key in joined.into_iter().chain([cut_short + "and so on\n", armoured.replace('\n', " "), armoured]) {
        let text = format!("{key} 9f86d081884c7d659a2f");
        let shown = Secrets::default().masker().mask(&text).into_owned();
        assert!(!shown.contains("MII") && shown.ends_with(" 9f86d081884c7d659a2f"), "{shown}");
    }
}

#[test]
fn values_inside_values_are_followed_only_so_far() {
    let wrap = |inner: String| {
        let escaped = inner.replace('\\', "\\u005c").replace('"', "\\u0022").replace(' ', "\\u0020");
        format!("x {{\"a\":\"{escaped}\"}}")
    };
    let nested = |depth| (0..depth).fold("Hx4Pn8Ws2Jd6Kw3".to_owned(), |inner, _| wrap(inner));
    let defaults = format!("{}x{}", "${a:-".repeat(100_000), "}".repeat(100_000));
    let file = format!("A={}\nB={defaults}\nC={}\n", nested(40).replace("Hx4", "Zt5"), nested(2));
    assert_eq!(Project::with(&[(".env", &file)]).masker().mask("Hx4Pn8Ws2Jd6Kw3"), MASK);
}

#[test]
fn a_question_or_a_progress_line_does_not_wait_for_its_end() {
    let mut scanner = Secrets::default().scanner();
    for piece in ["Choose: 1=install 2=quit > ", "\ntest_sort: N=1000 ...", "\nPassword: "] {
        assert_eq!(scanner.push(piece), piece);
    }
}

fn private_key() -> (String, Vec<String>) {
    let lines: Vec<_> = (1..5).map(|number| format!("MII{number}").repeat(16)).collect();
    (format!("-----BEGIN PRIVATE KEY-----\n{}\nAQ==\n-----END PRIVATE KEY-----\n", lines.join("\n")), lines)
}

#[test]
fn a_private_key_is_masked_once_either_of_its_ends_has_been_shown() {
    let (key, lines) = private_key();
    let (head, tail) = key.split_at(key.find(&lines[2]).unwrap());
    let added: String = key.lines().map(|line| format!("+{line}\n")).collect();
    for (shown, hidden) in [(head, &lines[..2]), (tail, &lines[2..]), (&added, &lines[..])] {
        let secrets = Secrets::default();
        secrets.add_output(&format!("commit 9f86d081884c7d659a2f\n{shown}"));
        assert!(hidden.iter().all(|line| secrets.masker().mask(line) == MASK), "{shown}");
        assert_ne!(secrets.masker().mask("9f86d081884c7d659a2f"), MASK);
    }
}

#[test]
fn a_private_key_that_an_earlier_run_masked_is_not_written_over() {
    let before = format!("KEY = `{}`\nDEBUG = False\n", private_key().0);
    let after = Secrets::default().masker().mask(&before).replace("False", "True");
    assert!(Secrets::default().masker().restore(&before, &after).is_err());
}

#[test]
fn new_files_are_found_and_old_values_kept_in_a_tree_of_any_size() {
    for directories in [1, 600] {
        let project = Project::with(&[(".env", "API_KEY=first-value-1")]);
        for index in 0..directories {
            project.write(format!("src/{index}/a.py"), "");
        }
        for round in 0..8 {
            let value = format!("later-value-{round}");
            assert!(!project.hides(&value));
            let name = [".env", "src/0/.env", "new/deep/er/.env", "new/deep/er/.env.local"][round % 4];
            if round == 6 {
                fs::remove_dir_all(project.root.path().join("new")).unwrap();
            }
            project.write(name, format!("API_KEY={value}"));
            assert!(project.hides(&value), "{directories} directories, round {round}");
        }
        assert!(project.hides("first-value-1"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 400, ..Default::default() })]

    #[test]
    fn a_stream_is_masked_alike_wherever_it_is_cut(
        chunks in vec(select(&["sécret", "-one1", "-and-two", "s", "é", " ", "\n", ":", "//", "://me:", "@h", "?token="][..]), 0..14),
    ) {
        let secrets = Secrets::default();
        secrets.add_key("sécret-one1");
        secrets.add_key("one1-and-two");
        let masker = secrets.masker();
        let mut stream = masker.stream();
        let streamed = chunks.iter().map(|chunk| stream.push(chunk)).collect::<String>() + &stream.finish();
        prop_assert!(!streamed.contains("sécret-one1") && !streamed.contains("one1-and-two"));
        prop_assert_eq!(streamed, masker.mask(&chunks.concat()).into_owned());
    }

    #[test]
    fn output_gives_up_no_new_secret_wherever_it_is_cut(sizes in vec(1..40usize, 1..9), filler in 0..2usize) {
        let (key, mut values) = private_key();
        let joined_key = key.replace("MII", "NII").replace('\n', " ") + "\n";
        values.extend(values.clone().iter().map(|line| line.replace("MII", "NII")));
        values.extend(["q7Lm2Xv9Tb4Rz8Kc", "Hx4Pn8Ws2Jd6Yf1B", "Kw3Rd7Mc5Vt1", "Zt5Gq9Vb3Nk7"].map(String::from));
        let context = " # é\n".repeat(filler * 1500);
        let start = format!("diff --git a/.env b/.env\n@@ -1,{} +1,{} @@\n{context}", filler * 1500 + 2, filler * 1500);
        let diff = "-SIGNING=Hx4Pn8Ws2Jd6Yf1B\r\n-db_password: Kw3Rd7Mc5Vt1\n\n";
        let end = [diff, "é\nexport API_KEY=q7Lm2Xv9Tb4Rz8Kc\n", &key, &joined_key, "A_TOKEN=Zt5Gq9Vb3Nk7"].concat();
        let secrets = Secrets::default();
        let mut scanner = secrets.scanner();
        let mut stream = secrets.masker().stream();
        let mut show = |text: String| {
            stream.set_masker(secrets.masker());
            stream.push(&text)
        };
        let mut rest = end.as_str();
        let mut shown = show(scanner.push(&start));
        for size in sizes.into_iter().cycle() {
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(size));
            shown += &show(scanner.push(piece));
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
        shown += &show(scanner.finish());
        shown += &stream.finish();
        prop_assert_eq!(shown, values.iter().fold(start + &end, |text, value| text.replace(value, MASK)));
    }

    #[test]
    fn what_was_shown_is_never_written_back_without_its_secret(text in "(a|b|=|é| |\n|first-1|second-2|\\[masked\\]){0,12}") {
        let masker = Masker::new(["first-1", "second-2"]);
        if let Ok(restored) = masker.restore(&text, &masker.mask(&text)) {
            for secret in ["first-1", "second-2"] {
                prop_assert_eq!(restored.contains(secret), text.contains(secret));
            }
        }
    }

    #[test]
    fn escape_codes_hide_no_secret_wherever_they_stand(codes in vec((0..200usize, 0..3usize), 1..9)) {
        let secrets = Secrets::default();
        secrets.add_key("known4Rz8Kc1Wd");
        let plain = "é known4Rz8Kc1Wd é\nexport API_KEY=q7Lm2Xv9Tb4Rz8Kc\nhttps://me:Hx4Pn8Ws2Jd6@a.test/\n";
        let mut pieces = Vec::from_iter(plain.chars().map(String::from));
        for (at, kind) in codes {
            pieces.insert(at % pieces.len(), ["\x1b[1;31m", "\x1b[K", "\x1b]8;;\x07"][kind].into());
        }
        let masked = secrets.masker().mask(&pieces.concat()).into_owned();
        prop_assert_eq!(nur_output::strip_escapes(&masked), secrets.masker().mask(plain));
    }

    #[test]
    fn any_text_can_be_read_as_a_variable(value in "(é|=|;| |\"|'|\\\\n|\n|://|@|:|#|Ab1|-----BEGIN |-----END ){0,12}") {
        let secrets = Secrets::default();
        secrets.add_withheld_variable("A", &value);
        prop_assert_eq!(secrets.masker().mask("plain"), "plain");
    }
}
