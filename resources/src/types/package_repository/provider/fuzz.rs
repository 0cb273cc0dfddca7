//! Keyrings and signatures.

use super::openpgp;

pub fn openpgp(input: &[u8]) {
    let _ = (openpgp::keys(input), openpgp::issuers(input));
}
