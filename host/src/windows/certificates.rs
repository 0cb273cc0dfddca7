//! The machine's certificate stores.

use std::io;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{CRYPT_E_NOT_FOUND, ERROR_FILE_NOT_FOUND};
use windows_sys::Win32::Security::Cryptography::{
    CERT_CONTEXT, CERT_FIND_SHA1_HASH, CERT_KEY_PROV_INFO_PROP_ID, CERT_STORE_ADD_USE_EXISTING,
    CERT_STORE_CTRL_COMMIT, CERT_STORE_OPEN_EXISTING_FLAG, CERT_STORE_PROV_SYSTEM_W,
    CERT_STORE_READONLY_FLAG, CERT_SYSTEM_STORE_LOCAL_MACHINE_ID, CERT_SYSTEM_STORE_LOCATION_SHIFT,
    CRYPT_INTEGER_BLOB, CertAddEncodedCertificateToStore, CertCloseStore, CertControlStore,
    CertDeleteCertificateFromStore, CertFindCertificateInStore, CertFreeCertificateContext,
    CertGetCertificateContextProperty, CertOpenStore, HCERTSTORE, X509_ASN_ENCODING,
};

use super::libraries::call;
use super::system::{checked, is_one_of, wide};

/// A store joins several parts, such as the machine's own and Group Policy's, and each may hold a copy.
const MOST_COPIES: usize = 8;

pub struct CertificateStore(HCERTSTORE);

impl CertificateStore {
    /// `None` if the machine has no such store.
    pub fn read(name: &str) -> io::Result<Option<Self>> {
        match Self::open(name, CERT_STORE_READONLY_FLAG | CERT_STORE_OPEN_EXISTING_FLAG) {
            Err(cause) if is_one_of(&cause, &[ERROR_FILE_NOT_FOUND]) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// It is made if it is missing.
    pub fn write(name: &str) -> io::Result<Self> {
        Self::open(name, 0)
    }

    fn open(name: &str, flags: u32) -> io::Result<Self> {
        let (name, flags) =
            (wide(name), flags | CERT_SYSTEM_STORE_LOCAL_MACHINE_ID << CERT_SYSTEM_STORE_LOCATION_SHIFT);
        let provider = CERT_STORE_PROV_SYSTEM_W;
        let store =
            unsafe { call!("crypt32.dll", CertOpenStore(provider, 0, 0, flags, name.as_ptr().cast())) }?;
        if store.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self(store)) }
    }

    fn find(&self, thumbprint: &[u8; 20]) -> io::Result<Option<*mut CERT_CONTEXT>> {
        let hash =
            CRYPT_INTEGER_BLOB { cbData: thumbprint.len() as u32, pbData: thumbprint.as_ptr().cast_mut() };
        let (by, hash) = (CERT_FIND_SHA1_HASH, (&raw const hash).cast());
        let found = unsafe {
            call!("crypt32.dll", CertFindCertificateInStore(self.0, X509_ASN_ENCODING, 0, by, hash, null()))
        }?;
        match checked((!found.is_null()).into()) {
            Err(cause) if cause.raw_os_error() == Some(CRYPT_E_NOT_FOUND) => Ok(None),
            outcome => outcome.map(|()| Some(found)),
        }
    }

    pub fn has(&self, thumbprint: &[u8; 20]) -> io::Result<bool> {
        let Some(found) = self.find(thumbprint)? else { return Ok(false) };
        unsafe { call!("crypt32.dll", CertFreeCertificateContext(found)) }.map(|_| true)
    }

    pub fn has_private_key(&self, thumbprint: &[u8; 20]) -> io::Result<bool> {
        let Some(found) = self.find(thumbprint)? else { return Ok(false) };
        let (property, mut size) = (CERT_KEY_PROV_INFO_PROP_ID, 0);
        let has = unsafe {
            call!("crypt32.dll", CertGetCertificateContextProperty(found, property, null_mut(), &mut size))
        };
        unsafe { call!("crypt32.dll", CertFreeCertificateContext(found)) }?;
        Ok(has? != 0)
    }

    pub fn add(&self, der: &[u8]) -> io::Result<()> {
        let (size, how) = (der.len() as u32, CERT_STORE_ADD_USE_EXISTING);
        checked(unsafe {
            call!(
                "crypt32.dll",
                CertAddEncodedCertificateToStore(
                    self.0,
                    X509_ASN_ENCODING,
                    der.as_ptr(),
                    size,
                    how,
                    null_mut()
                )
            )
        }?)
    }

    pub fn remove(&self, thumbprint: &[u8; 20]) -> io::Result<()> {
        for _ in 0..MOST_COPIES {
            let Some(found) = self.find(thumbprint)? else { break };
            // It frees `found`, even if it fails.
            checked(unsafe { call!("crypt32.dll", CertDeleteCertificateFromStore(found)) }?)?;
        }
        // Windows has written it already, and may have no such control. Wine needs it.
        unsafe { call!("crypt32.dll", CertControlStore(self.0, 0, CERT_STORE_CTRL_COMMIT, null())) }.map(drop)
    }
}

impl Drop for CertificateStore {
    fn drop(&mut self) {
        let _ = unsafe { call!("crypt32.dll", CertCloseStore(self.0, 0)) };
    }
}
