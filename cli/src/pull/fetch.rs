//! Getting a package's bytes, which nobody has vouched for yet.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use dscc_compiler::Loader;
use dscc_runtime::http::{Request, without_credentials};
use dscc_runtime::{Store, identity};

use crate::disk::Disk;

const BLOB_DOMAINS: [&str; 3] =
    ["blob.core.windows.net", "blob.core.usgovcloudapi.net", "blob.core.chinacloudapi.cn"];
const BLOB_VERSION: &str = "2020-10-02";
const TIMEOUT: Duration = Duration::from_secs(600);

pub enum Source {
    File(PathBuf),
    Url(String),
    Blob(String),
}

impl Source {
    pub fn parse(text: &str, with_identity: bool) -> Result<Self> {
        Ok(match text.split_once("://") {
            _ if with_identity && identity::domain_of(text, &BLOB_DOMAINS).is_some() => {
                Self::Blob(text.into())
            }
            _ if with_identity => {
                bail!("--identity sends a token, so the source must be https://ACCOUNT.{}/…", BLOB_DOMAINS[0])
            }
            Some(("https", _)) => Self::Url(text.into()),
            Some((scheme, _)) => bail!("a source is a path or an https URL, not {scheme}://"),
            None => Self::File(std::path::absolute(text)?),
        })
    }

    /// What stays the same when a credential is renewed. Any other query may be what picks the package.
    pub fn lasting_name(&self) -> String {
        let (Self::Url(url) | Self::Blob(url)) = self else { return self.to_string() };
        let is_credential = |pair: &str| {
            let name = pair.split('=').next().unwrap_or_default().to_lowercase();
            name == "sig" || name.ends_with("signature") || name.ends_with("token")
        };
        match url.split_once('?').filter(|(_, query)| !query.split('&').any(is_credential)) {
            Some((_, query)) => format!("{}?{query}", without_credentials(url)),
            None => without_credentials(url),
        }
    }

    pub fn fetch(&self, store: &Store) -> Result<Vec<u8>> {
        let read = |path: &Path| Disk.read(path).with_context(|| format!("cannot read {}", path.display()));
        let request = match self {
            Self::File(path) => return read(path),
            Self::Url(url) => Request::get(url, TIMEOUT).following_redirects(),
            Self::Blob(url) => {
                let bearer = format!("Bearer {}", identity::token("https://storage.azure.com")?);
                Request::get(url, TIMEOUT)
                    .header("Authorization", &bearer)
                    .header("x-ms-version", BLOB_VERSION)
            }
        };
        let download = tempfile::NamedTempFile::new_in(store.make_folder("scratch")?)?;
        request.at_most(dscc_compiler::limits::FILE_BYTES as u64).save(&download.path().to_string_lossy())?;
        read(download.path())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) | Self::Blob(url) => f.write_str(url),
        }
    }
}
