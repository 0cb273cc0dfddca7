use proptest::prelude::*;

use super::*;

fn masked(text: &str, author: Author) -> String {
    mask(text, find(text, author)).into_owned()
}

#[test]
fn credentials_are_masked_and_the_rest_is_kept() {
    for (text, expected) in [
        ("user=a,password=p,w;d,vers=3", "user=a,password=(secret),vers=3"),
        ("has `db_pass = correct horse` at line 1", "has `db_pass = (secret)` at line 1"),
        (r#"{"apiKey": "a\"b c", "n": 1}"#, r#"{"apiKey": "(secret)", "n": 1}"#),
        ("Server=x;Pwd=123;Db=y", "Server=x;Pwd=(secret);Db=y"),
        ("secret_key_base: abc def\nport: 1", "secret_key_base: (secret)\nport: 1"),
        ("login --password hunter2 --user a", "login --password (secret) --user a"),
        (
            "DB_PASS_PROD=a1 u:p@tcp:/x user=u%p,rw",
            "DB_PASS_PROD=(secret) u:(secret)@tcp:/x user=u%(secret),rw",
        ),
        ("a LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQphYmNk b", "a LS0tLS1CRUdJTiB(secret) b"),
        ("-H Bearer abc.def", "-H Bearer (secret)"),
        ("https://u:p@ss@host/a?sv=1&sig=abc%2Bdef&se=2", "https://u:(secret)@host/a?sv=1&sig=(secret)&se=2"),
        ("root:$y$j9T$salt$0123456789abc/.:19000", "root:(secret):19000"),
        (
            "-----BEGIN EC PRIVATE KEY-----\nabcd\n-----END EC PRIVATE KEY-----",
            "-----BEGIN EC PRIVATE KEY-----(secret)-----END EC PRIVATE KEY-----",
        ),
    ] {
        assert_eq!(masked(text, Author::Program), expected);
    }
}

#[test]
fn what_only_looks_like_a_credential_is_kept() {
    for text in [
        "PasswordAuthentication=prohibit PASS_MAX_DAYS=90 password_min_length=14 use_token=yes",
        "-w /etc/passwd -F key=identity, credentials=/etc/smb.cred, password= user=x",
        "PASS_MAX_DAYS=99999 mailto:a@b.example image:1@sha256:ab",
        "a certificate, LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t",
        "chpasswd: line 1: /etc/ssl/host.key: no such file",
        "echo $1$2$name; ssh://git@host/x; `^password=.*`",
        "grep '-----BEGIN RSA PRIVATE KEY-----' file; -----BEGIN PUBLIC KEY-----\nabcd",
    ] {
        assert_eq!(masked(text, Author::Program), text);
    }
    assert_eq!(masked("user secret: state is absent", Author::Dscc), "user secret: state is absent");
}

#[test]
fn a_wireguard_key_is_told_from_a_placeholder() {
    assert_eq!(find_shapes(&format!("PrivateKey = {}=\n", "A".repeat(43))).len(), 1);
    assert_eq!(find_shapes("PrivateKey = REPLACE_THIS\n"), []);
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(512))]

    #[test]
    fn masking_never_fails_and_hides_a_password_in_any_company(
        noise in r#"(password|sig=|//|\$6\$|-----BEGIN PRIVATE KEY-----|--|[=:@"'\\ ,é\n]){0,12}"#,
        password in "[A-Z]{4}[a-z0-9!#%é]{0,8}",
    ) {
        masked(&noise, Author::Program);
        let text = masked(&format!("db_password=Q{password}\n{noise}"), Author::Program);
        prop_assert!(text.starts_with("db_password=(secret)\n"), "{text}");
    }
}
