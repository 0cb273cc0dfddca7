//! Blob storage: one real Azurite for the test process, and an account in it for each fake.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use dscc_testkit::tool;

use crate::FakeAzure;
use crate::http::{self, Request, Response};
use crate::sandbox::Sandbox;

/// Azurite learns its accounts at start-up, so this is how many fakes one process can make.
const ACCOUNTS: usize = 4000;
const VERSION: &str = "2023-11-03";
/// Ends Azurite when its input closes, which it does however the tests end.
const WATCHED: &str = r#"exec 3<&0; (read -r _ <&3; kill -9 $$) >/dev/null & exec "$@""#;

struct Azurite {
    _process: Child,
    port: u16,
}

impl Azurite {
    fn start(sandbox: &Sandbox, program: &std::path::Path) -> Self {
        let accounts: Vec<_> = (0..ACCOUNTS).map(|number| format!("account{number}:a2V5")).collect();
        let mut process = Command::new("sh")
            .args(["-c", WATCHED, "azurite"])
            .arg(program)
            .args(["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--silent"])
            .args(["--disableTelemetry", "--oauth", "basic", "--cert", "server.pem", "--key", "server.key"])
            .current_dir(sandbox.file(""))
            .env("AZURITE_ACCOUNTS", accounts.join(";"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("sh starts");
        let port = BufReader::new(process.stdout.as_mut().expect("stdout is piped"))
            .lines()
            .map_while(Result::ok)
            .find_map(|line| line.split_once("listens on https://127.0.0.1:")?.1.trim().parse().ok())
            .expect("Azurite says where it listens");
        Self { _process: process, port }
    }
}

pub struct Storage {
    sandbox: &'static Sandbox,
    port: u16,
    account: usize,
}

impl Storage {
    pub fn new(sandbox: &'static Sandbox) -> Option<Self> {
        static AZURITE: OnceLock<Azurite> = OnceLock::new();
        static NEXT_ACCOUNT: AtomicUsize = AtomicUsize::new(0);
        let program = tool("azurite-blob")?;
        let port = AZURITE.get_or_init(|| Azurite::start(sandbox, &program)).port;
        let account = NEXT_ACCOUNT.fetch_add(1, Ordering::SeqCst);
        assert!(account < ACCOUNTS, "one process can make {ACCOUNTS} fakes with storage");
        Some(Self { sandbox, port, account })
    }

    pub fn forward(&self, request: &Request) -> Response {
        let request =
            Request { target: format!("/account{}{}", self.account, request.target), ..request.clone() };
        http::send(self.sandbox.client_tls(), self.port, &request).expect("Azurite answers")
    }
}

/// An error as the storage service words them.
pub fn error(status: u16, code: &str, message: &str) -> Response {
    let body = format!(
        r#"<?xml version="1.0" encoding="utf-8"?><Error><Code>{code}</Code><Message>{message}</Message></Error>"#
    );
    Response::new(status, body)
        .with_header("content-type", "application/xml")
        .with_header("x-ms-error-code", code)
}

/// Looking at storage from the side: none of this is recorded or meets a fault.
impl FakeAzure {
    /// Sends any request to the storage account, with a valid token.
    pub fn storage(&self, request: Request) -> Response {
        let request = request
            .with_header("authorization", &format!("Bearer {}", self.storage_token()))
            .with_header("x-ms-version", VERSION);
        self.cloud.storage.as_ref().expect("this fake was started without storage").forward(&request)
    }

    pub fn blob(&self, container: &str, name: &str) -> Option<Vec<u8>> {
        let response = self.storage(Request::new("GET", &format!("/{container}/{name}")));
        (response.status == 200).then_some(response.body)
    }

    /// The blob that a `contentUri` names, whichever host it gives for the account.
    pub fn download(&self, uri: &str) -> Option<Vec<u8>> {
        let mut segments = uri.rsplit('/');
        let name = segments.next()?;
        self.blob(segments.next()?, name)
    }

    /// Writes a blob over any that is there, making its container if need be.
    pub fn put_blob(&self, container: &str, name: &str, bytes: &[u8]) {
        self.storage(Request::new("PUT", &format!("/{container}?restype=container")));
        let request =
            Request::new("PUT", &format!("/{container}/{name}")).with_header("x-ms-blob-type", "BlockBlob");
        assert_eq!(self.storage(request.with_body(bytes)).status, 201);
    }

    /// Ends the lease on each blob of a container, as time would.
    pub fn end_leases(&self, container: &str) {
        for name in self.blobs(container) {
            let request = Request::new("PUT", &format!("/{container}/{name}?comp=lease"));
            self.storage(
                request.with_header("x-ms-lease-action", "break").with_header("x-ms-lease-break-period", "0"),
            );
        }
    }

    /// The names in a container; none if it does not exist.
    pub fn blobs(&self, container: &str) -> Vec<String> {
        let listing = self.storage(Request::new("GET", &format!("/{container}?restype=container&comp=list")));
        let listing = String::from_utf8_lossy(&listing.body);
        listing
            .split("<Name>")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("</Name>")?.0.into()))
            .collect()
    }
}
