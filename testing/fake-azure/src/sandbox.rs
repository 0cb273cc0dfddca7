//! What one test process shares: a network namespace with loopback only, and a test certificate.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, OnceLock};

use dscc_testkit::{cannot_run, tool};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

/// Makes the certificates, then waits for its input to close, which it does however the tests end.
const KEEPER: &str = r#"
trap 'rm -rf "$1"' EXIT
set -e
cd "$1"
ip link set lo up
certify() {
  name=$1; shift
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
    -subj "/CN=dscc test $name" -keyout "$name.key" -out "$name.pem" "$@" 2>/dev/null
}
certify ca -addext keyUsage=keyCertSign
certify server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
  -addext subjectAltName=IP:127.0.0.1,DNS:localhost
echo ready
read -r _
"#;

pub struct Sandbox {
    _keeper: Child,
    namespace: File,
    folder: PathBuf,
    server: Arc<ServerConfig>,
    client: Arc<ClientConfig>,
}

impl Sandbox {
    /// Moves the calling thread, and so the threads and programs that it goes on to start, into the namespace.
    pub fn enter() -> Option<&'static Self> {
        static SANDBOX: OnceLock<Result<Sandbox, String>> = OnceLock::new();
        for program in ["unshare", "ip", "openssl"] {
            tool(program)?;
        }
        let sandbox = SANDBOX.get_or_init(|| Self::create().map_err(|error| error.to_string()));
        let entered = sandbox.as_ref().map_err(String::clone).and_then(|sandbox| {
            join(&sandbox.namespace).map(|()| sandbox).map_err(|error| error.to_string())
        });
        entered
            .map_err(|why| cannot_run(&format!("no private network ({why}); run as root or in `unshare -r`")))
            .ok()
    }

    fn create() -> Result<Self, Box<dyn std::error::Error>> {
        let folder = tempfile::Builder::new().prefix("dscc-fake-azure-").tempdir()?;
        fs::write(folder.path().join("federated-token"), crate::login::FEDERATED_ASSERTION)?;
        let mut keeper = Command::new("unshare")
            .args(["--net", "sh", "-c", KEEPER, "keeper"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut ready = String::new();
        BufReader::new(keeper.stdout.take().expect("stdout is piped")).read_line(&mut ready)?;
        if ready.is_empty() {
            return Err(format!("`unshare --net` ended with {}", keeper.wait()?).into());
        }
        let (server, client) = tls(folder.path())?;
        let namespace = File::open(format!("/proc/{}/ns/net", keeper.id()))?;
        Ok(Self { _keeper: keeper, namespace, folder: folder.keep(), server, client })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn server_tls(&self) -> Arc<ServerConfig> {
        Arc::clone(&self.server)
    }

    pub fn client_tls(&self) -> Arc<ClientConfig> {
        Arc::clone(&self.client)
    }
}

fn tls(folder: &Path) -> Result<(Arc<ServerConfig>, Arc<ClientConfig>), Box<dyn std::error::Error>> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let server = ServerConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(folder.join("server.pem"))?],
            PrivateKeyDer::from_pem_file(folder.join("server.key"))?,
        )?;
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.join("ca.pem"))?)?;
    let client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok((Arc::new(server), Arc::new(client)))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn join(namespace: &File) -> std::io::Result<()> {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes an open descriptor and a flag, and touches no memory of ours.
    match unsafe { libc::setns(namespace.as_raw_fd(), libc::CLONE_NEWNET) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn join(_namespace: &File) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
