//! Whether a name promises a secret, and whether a value could be one.

/// A shorter value would turn up in ordinary text by chance.
pub(crate) const MIN_BYTES: usize = 6;
/// From this length, even plain words or digits are taken for a passphrase.
const PASSPHRASE_BYTES: usize = 16;

const SECRET_WORDS: &str = "KEY KEYS TOKEN TOKENS SECRET SECRETS PASSWORD PASSWD PASS PASSPHRASE PW PWD CREDENTIAL CREDENTIALS SALT AUTH";
/// A name that ends in one of these says something about a secret, and does not hold one.
const DESCRIBING_WORDS: &str = "ADDR ADDRESS ALG ALGO ALGORITHM AUDIENCE BACKEND CALLBACK CLASS COLUMN DIR DOMAIN \
    DRIVER DURATION EMAIL ENABLED ENDPOINT FIELD FILE FORMAT HASHER HASHERS HEADER HOST ID ISSUER LENGTH LIFETIME MESSAGE \
    METHOD MIDDLEWARE MODE MODEL MODULE NAME PATH POLICY PORT PREFIX PROVIDER REALM REDIRECT REGION SCOPE SCOPES SEPARATOR \
    SIZE SOCK STRATEGY SUBJECT TEMPLATE TIMEOUT TTL TYPE URI URL USER USERNAME VERSION";
/// A value that ends in one of these is the name of a file that holds the secret.
const FILE_SUFFIXES: &str = "cer crt der enc jks json key keystore p12 p8 pem pfx pub toml txt yaml yml";
/// A value in small letters with one of these as its first or second word is a sample's.
const SAMPLE_WORDS: &str = "changeme dummy example placeholder replace sample";
const PUBLIC_WORDS: &str =
    "APP BUCKET CONTAINER DATABASE DB ENV IMAGE LOGIN NAMESPACE PROJECT SCHEMA SERVICE TABLE";
const VERSION_WORDS: &str = "CHECKSUM COMMIT DIGEST EXCHANGE FINGERPRINT IMAGE REF REVISION SHA TAG";
/// A key of one of these kinds finds something, and opens nothing.
const LOOKUP_KEYS: &str = "CACHE FOREIGN LOOKUP OBJECT PARTITION RANGE SHARD SORT";
/// A key of one of these kinds is a name to most programs, and a credential to some, such as PagerDuty.
const NAMING_KEYS: &str = "PROJECT ROUTING";
/// What generators of passwords add to letters and digits.
const SYMBOLS: [char; 7] = ['!', '@', '#', '%', '^', '&', '*'];

/// As `GITHUB_TOKEN` and `PGPASSWORD` do, and `KEYCLOAK_URL` and `TOKEN_FILE` do not.
pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let describes = last_word(&name).is_some_and(|last| DESCRIBING_WORDS.split(' ').any(|it| it == last));
    !describes
        && !is_key_of(LOOKUP_KEYS, &name)
        && !words(&name).rev().take(2).any(|word| word.starts_with("EXPIR"))
        // These hold the names of git's settings.
        && !name.starts_with("GIT_CONFIG_KEY_")
        && words(&name).any(|word| word == "PAT" || SECRET_WORDS.split(' ').any(|secret| word.ends_with(secret)))
}

/// As `ROUTING_KEY=orders.created` is.
pub(crate) fn is_naming_key(name: &str, value: &str) -> bool {
    is_key_of(NAMING_KEYS, &name.to_ascii_uppercase()) && !looks_random(value)
}

fn is_key_of(kinds: &str, name: &str) -> bool {
    let mut words = words(name).rev();
    words.next() == Some("KEY") && words.next().is_some_and(|kind| kinds.split(' ').any(|it| it == kind))
}

/// As `TOKEN_ENCODING=cl100k_base` is: the name only mentions a secret, and the value is an identifier.
pub(crate) fn is_setting_about_one(name: &str, value: &str) -> bool {
    if is_naming_key(name, value) {
        return true;
    }
    let name = name.to_ascii_uppercase();
    let is_secret = ["PASSW", "PASSPHRASE", "PASS_", "SECRET"].iter().any(|word| name.contains(word))
        || last_word(&name).is_some_and(|last| SECRET_WORDS.split(' ').any(|secret| last.ends_with(secret)));
    let is_identifier = value.contains(['_', '-', '.', ','])
        && value
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-.,".contains(&byte));
    !is_secret && is_identifier && !value.starts_with("sk-") && !looks_random(value)
}

/// As the name of a user, a database or a host is.
pub(crate) fn is_plainly_public(name: &str) -> bool {
    let mut words = DESCRIBING_WORDS.split(' ').chain(PUBLIC_WORDS.split(' '));
    last_word(&name.to_ascii_uppercase()).is_some_and(|last| words.any(|word| last.ends_with(word)))
}

/// As `AUTH_IMAGE` and `KEY_SHA256` do, whose values look random and are public.
pub(crate) fn names_a_version(name: &str) -> bool {
    last_word(name).is_some_and(|last| VERSION_WORDS.split(' ').any(|word| word == last))
}

/// As the sample `0123456789abcdef` does.
pub(crate) fn counts_up(value: &str) -> bool {
    value.as_bytes().windows(2).filter(|pair| pair[0].wrapping_add(1) == pair[1]).count() * 4
        >= value.len() * 3
}

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

fn last_word(name: &str) -> Option<&str> {
    words(name).next_back()
}

/// For a file whose keys often only name a secret, or a place in a store.
pub(crate) fn is_surely_secret(name: &str, value: &str) -> bool {
    let name = name.trim_matches(|c: char| !c.is_alphanumeric()).to_ascii_uppercase();
    if ["PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "SECRET", "TOKEN"].iter().any(|end| name.ends_with(end))
    {
        could_be_secret(value)
    } else {
        let has_symbol = || name.ends_with("KEY") && could_be_secret(value) && value.contains(SYMBOLS);
        (names_a_secret(&name) || name.ends_with("KEY"))
            && (looks_random(value) || has_symbol())
            && !is_path(value)
    }
}

/// For a value that is called a secret: whether it is more than a word, a number or a placeholder.
pub(crate) fn could_be_secret(value: &str) -> bool {
    if value.len() < MIN_BYTES
        || is_placeholder(value)
        || is_sample(value)
        || is_path(value)
        || is_address(value)
    {
        return false;
    }
    let has_symbol = value.contains(|c: char| !c.is_alphanumeric() && !" -_.,".contains(c));
    let has_digit_and_letter = value.contains(char::is_numeric) && value.contains(char::is_alphabetic);
    value.len() >= PASSPHRASE_BYTES
        || value.starts_with("sk-")
        || has_symbol
        || (has_digit_and_letter && value.len() >= 8)
        || changes_of_class(value) >= 3
}

/// For a value that is not called a secret: whether a machine seems to have made it.
pub(crate) fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| {
        let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
        let has_digit = has(u8::is_ascii_digit);
        let has_both_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
        match run.len() {
            ..7 => false,
            _ if is_made_of_words(run) => false,
            7..12 => has_digit && has_both_cases && changes_of_class(run) >= 3,
            12..16 => has_digit && changes_of_class(run) >= 3,
            length => (has_digit && has(u8::is_ascii_alphabetic)) || changes_of_class(run) * 5 >= length,
        }
    };
    !is_placeholder(value) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// As Django's keys are, whose symbols leave no long run of letters and digits.
pub(crate) fn is_random_with_symbols(value: &str) -> bool {
    let count = |test: fn(char) -> bool| value.matches(test).count();
    value.len() >= 32 && count(|c| SYMBOLS.contains(&c)) >= 3 && count(|c| c.is_ascii_digit()) >= 3
}

/// As a class's name is, such as `S3Boto3Storage`.
fn is_made_of_words(run: &str) -> bool {
    let word_at =
        |(at, _): (usize, &str)| 1 + run[at + 1..].bytes().take_while(u8::is_ascii_lowercase).count();
    let capitals = run.match_indices(|c: char| c.is_ascii_uppercase());
    let words: Vec<usize> = capitals.map(word_at).filter(|&letters| letters >= 4).collect();
    words.len() >= 2 && words.iter().sum::<usize>() * 10 >= run.len() * 7
}

/// How often small letters, capitals and digits take turns. A capital that starts a word is no turn.
fn changes_of_class(text: &str) -> usize {
    let is_change = |pair: &&[u8]| {
        let [before, after] = [pair[0], pair[1]];
        let is_alphanumeric = before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric();
        (is_alphanumeric && before.is_ascii_digit() != after.is_ascii_digit())
            || (before.is_ascii_lowercase() && after.is_ascii_uppercase())
    };
    text.as_bytes().windows(2).filter(is_change).count()
}

/// `$TOKEN`, `${TOKEN}`, `<token>`, `{token}`, `%s`, `****`, `your_key` and the mask itself.
fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| {
        name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            || name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    };
    let is_wrapped =
        |open: &str, close: &str| value.starts_with(open) && value.ends_with(close) && !value.contains("\":");
    [("${", "}"), ("$(", ")"), ("#{", "}"), ("{", "}"), ("<", ">"), ("[", "]"), ("%", "%"), ("%(", ")s")]
        .into_iter()
        .any(|(open, close)| is_wrapped(open, close))
        || value.strip_prefix('$').is_some_and(is_variable)
        || (["your_", "your-", "YOUR_"].iter().any(|start| value.starts_with(start))
            && !value.contains(char::is_numeric))
        || value.bytes().all(|byte| b"*xX.".contains(&byte))
}

/// As `localhost:8080` and `auth.internal:443` are.
fn is_address(value: &str) -> bool {
    value.rsplit_once(':').is_some_and(|(host, port)| {
        port.parse::<u16>().is_ok()
            && (host == "localhost" || host.contains('.'))
            && host
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte))
    })
}

fn is_sample(value: &str) -> bool {
    let words = || value.split(['-', '_', ' ']);
    words().take(2).any(|word| SAMPLE_WORDS.split(' ').any(|sample| word == sample))
        && words().all(|word| word.len() == 1 || word.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// Base 64 may start with a slash too, but it seldom lacks a random run, or ends in a file's suffix.
pub(crate) fn is_path(value: &str) -> bool {
    ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.rsplit_once('.').is_some_and(|(stem, suffix)| {
            FILE_SUFFIXES.split(' ').any(|known| known == suffix)
                && stem.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
                // `Summer2024.key` may well be a password.
                && (stem.contains(['/', '_', '-']) || !stem.contains(char::is_numeric))
        })
        || (value.contains('/')
            && value.bytes().all(|byte| byte.is_ascii_lowercase() || b"/_-.".contains(&byte)))
        || (value.starts_with('/')
            && !value.contains(['!', '#', '%', '^', '&', '*'])
            && (value.contains('.') || !looks_random(value) || std::path::Path::new(value).exists()))
}
