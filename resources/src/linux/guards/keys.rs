//! Which of an account's keys sshd would accept, and whether it has a host key to offer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dscc_host::Program;
use dscc_host::machine::{Group, Metadata, User};
use dscc_model::scalars;
use dscc_model::scalars::Date;

use super::logins::{Access, FOREVER, NO_WAY, best, need};
use crate::common::fits_wildcard;
use crate::linux::shadow::today;
use crate::linux::view::View;
use crate::types::sshd_config::split_arguments;

const RSA: &str = "ssh-rsa";
const USUAL_HOST_KEYS: &str =
    "/etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key";

/// A line of a file of public keys.
struct Key<'a> {
    options: &'a str,
    kind: &'a str,
    encoded: &'a str,
    /// Zero for other kinds than RSA.
    rsa_bits: usize,
}

impl<'a> Key<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut starts = line.match_indices("AAAA").map(|(start, _)| start);
        starts.find_map(|start| {
            let before = line[..start].strip_suffix([' ', '\t'])?.trim_end();
            let (options, kind) = before.rsplit_once([' ', '\t']).unwrap_or(("", before));
            let encoded = line[start..].split_whitespace().next()?;
            let blob = STANDARD.decode(encoded).ok()?;
            let rsa_bits = match fields(&blob)?[..] {
                [name, ..] if name != kind.as_bytes() => return None,
                [_, _, modulus] if kind == RSA => {
                    let first = modulus.iter().position(|byte| *byte != 0)?;
                    (modulus.len() - first) * 8 - modulus[first].leading_zeros() as usize
                }
                [_, _, ..] => 0,
                _ => return None,
            };
            Some(Self { options, kind, encoded, rsa_bits })
        })
    }

    fn option(&self, name: &str) -> Option<&'a str> {
        let mut is_quoted = false;
        let ends_option = |c| {
            is_quoted ^= c == '"';
            c == ',' && !is_quoted
        };
        self.options.trim().split(ends_option).find_map(|option| {
            let (own, value) = option.split_once('=').unwrap_or((option, ""));
            own.eq_ignore_ascii_case(name).then(|| value.trim_matches('"'))
        })
    }

    fn last_day(&self) -> i64 {
        let Some(time) = self.option("expiry-time") else { return FOREVER };
        let day = || Date::parse(&format!("{}-{}-{}", time.get(..4)?, time.get(4..6)?, time.get(6..8)?)).ok();
        day().map_or(0, |day| day.unix_days() - 1)
    }

    /// Whether sshd's list of algorithms has one that a current client would sign with for this key.
    fn is_among(&self, algorithms: &str) -> bool {
        match self.kind {
            RSA => ["rsa-sha2-512", "rsa-sha2-256"].iter().any(|name| allows(algorithms, name)),
            kind => allows(algorithms, kind),
        }
    }
}

/// The parts of a key, each of which starts with its length. `None` for a key that was cut short.
fn fields(mut blob: &[u8]) -> Option<Vec<&[u8]>> {
    let mut fields = Vec::new();
    while !blob.is_empty() {
        let (length, rest) = blob.split_first_chunk()?;
        let (field, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        fields.push(field);
        blob = rest;
    }
    Some(fields)
}

/// `algorithms` is empty when nothing sets it. sshd's built-in lists have everything but DSA.
fn allows(algorithms: &str, name: &str) -> bool {
    let is_built_in = name != "ssh-dss";
    let is_named = |list: &str| list.split(',').any(|pattern| fits_wildcard(pattern, name));
    match algorithms.split_at_checked(1) {
        None => is_built_in,
        Some(("+" | "^", list)) => is_built_in || is_named(list),
        Some(("-", list)) => is_built_in && !is_named(list),
        Some(_) => is_named(algorithms),
    }
}

fn key_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// One account's login, with sshd's settings for it.
pub(crate) struct Keys<'a> {
    pub view: View<'a>,
    pub setting: &'a dyn Fn(&str) -> String,
    pub user: &'a User,
    pub groups: Vec<&'a Group>,
}

impl Keys<'_> {
    fn paths(&self, name: &str) -> Vec<String> {
        let mut paths = split_arguments(&(self.setting)(name)).unwrap_or_default();
        paths.retain(|path| path != "none");
        paths
    }

    fn is_long_enough(&self, key: &Key) -> bool {
        key.kind != RSA || key.rsa_bits >= (self.setting)("RequiredRSASize").parse().unwrap_or(1024)
    }

    /// With no host key at all, the machine is an image, which makes its own when it first boots.
    pub fn check_host_keys(&self) -> Result<(), &'static str> {
        let named = (self.setting)("HostKey");
        let paths = split_arguments(if named.is_empty() { USUAL_HOST_KEYS } else { &named });
        let is_usable = |path: &String| {
            let found = self.view.stat(path)?;
            // Red Hat's sshd lets one group read its keys.
            let is_shared = found.gid != 0 && self.view.machine.group_name(found.gid) == "ssh_keys";
            let public = self.view.text(&format!("{path}.pub")).unwrap_or_default();
            let is_offered = Key::parse(public.trim()).is_none_or(|key| {
                key.is_among(&(self.setting)("HostKeyAlgorithms")) && self.is_long_enough(&key)
            });
            Some(is_offered && found.mode & if is_shared { 0o037 } else { 0o077 } == 0)
        };
        let verdicts: Vec<_> = paths.unwrap_or_default().iter().filter_map(is_usable).collect();
        let has_another =
            !(self.setting)("HostCertificate").is_empty() || (self.setting)("HostKeyAgent") != "none";
        need(
            verdicts.is_empty() || verdicts.contains(&true) || has_another,
            "sshd could use none of its host keys",
        )
    }

    pub fn access(&self) -> Access {
        let mut ways = Vec::new();
        for pattern in self.paths("AuthorizedKeysFile") {
            let path = self.expand(&pattern);
            let text = self.view.text(&path).unwrap_or_default();
            for key in key_lines(&text).filter_map(Key::parse) {
                // Cloud images give root a key whose forced command only says to log in as someone else.
                if key.option("command").is_none() {
                    let is_authority = key.option("cert-authority").is_some();
                    ways.push(self.check_file(&path).and_then(|()| self.judge(&key, is_authority)));
                }
            }
        }
        for path in self.paths("TrustedUserCAKeys") {
            let text = self.view.text(&path).unwrap_or_default();
            ways.extend(key_lines(&text).filter_map(Key::parse).map(|key| self.judge(&key, true)));
        }
        if (self.setting)("AuthorizedKeysCommand") != "none" {
            ways.push(self.check_not_revoked(None).map(|()| FOREVER));
        }
        best(ways, NO_WAY)
    }

    fn expand(&self, pattern: &str) -> String {
        let User { home, name, uid, .. } = self.user;
        let path = pattern.replace("%h", home).replace("%u", name).replace("%U", &uid.to_string());
        if path.starts_with('/') { path } else { format!("{}/{path}", home.trim_end_matches('/')) }
    }

    fn judge(&self, key: &Key, is_authority: bool) -> Access {
        let accepted = (self.setting)("PubkeyAcceptedAlgorithms");
        if is_authority {
            let kinds = ["ssh-ed25519", "ecdsa-sha2-nistp256", "rsa-sha2-512", "rsa-sha2-256"];
            let takes_some =
                kinds.iter().any(|kind| allows(&accepted, &format!("{kind}-cert-v01@openssh.com")));
            need(takes_some, "PubkeyAcceptedAlgorithms would take no certificate")?;
            let is_trusted = key.is_among(&(self.setting)("CASignatureAlgorithms"));
            need(is_trusted, "CASignatureAlgorithms would not have the algorithm of its authority")?;
        } else {
            need(
                key.is_among(&accepted),
                "PubkeyAcceptedAlgorithms would not have the algorithm of its key",
            )?;
            need(self.is_long_enough(key), "its key would be shorter than RequiredRSASize")?;
        }
        self.check_not_revoked(Some(key))?;
        need(key.last_day() >= today(), "its key would have expired")?;
        Ok(key.last_day())
    }

    fn check_not_revoked(&self, key: Option<&Key>) -> Result<(), &'static str> {
        const UNREADABLE: &str =
            "sshd could not read the file of RevokedKeys, and would then refuse every key";
        const REVOKED: &str = "RevokedKeys would list its key";
        for path in self.paths("RevokedKeys") {
            let source = self.view.source(&path).ok_or(UNREADABLE)?;
            let list = self.view.machine.read_text(source).ok().flatten().ok_or(UNREADABLE)?;
            if !list.starts_with("SSHKRL\n") {
                for line in key_lines(&list) {
                    // A certificate is a valid entry too, though it is not read here.
                    let listed = Key::parse(line).filter(|listed| listed.options.is_empty());
                    need(listed.is_some() || line.contains("-cert-v01@"), UNREADABLE)?;
                    need(listed.zip(key).is_none_or(|(listed, key)| listed.encoded != key.encoded), REVOKED)?;
                }
            } else if let Some(Key { kind, encoded, .. }) = key {
                let question = Program::new("ssh-keygen").args(["-Q", "-f", source, "/dev/stdin"]);
                let answer = self.view.machine.ask(question.stdin(format!("{kind} {encoded}\n")));
                let answer = answer.map_err(|_| UNREADABLE)?;
                need(
                    answer.is_success(),
                    if answer.stdout.contains("REVOKED") { REVOKED } else { UNREADABLE },
                )?;
            }
        }
        Ok(())
    }

    /// sshd reads the file as the user, and distrusts one that others could change.
    fn check_file(&self, path: &str) -> Result<(), &'static str> {
        let machine = self.view.machine;
        let real = |path: &str| machine.real_path(path).unwrap_or_else(|_| path.into());
        let (path, home) = (real(path), real(&self.user.home));
        // A new user id takes the files of the home with it.
        let old =
            machine.users().ok().and_then(|all| all.iter().find(|it| it.name == self.user.name).cloned());
        let owns = |found: &Metadata| {
            found.uid == self.user.uid || old.as_ref().is_some_and(|it| it.uid == found.uid)
        };
        let mut is_strict = (self.setting)("StrictModes") == "yes";
        for part in [&*path].into_iter().chain(scalars::ancestors(&path)) {
            let Some(found) = self.view.stat(part) else { continue };
            let group = self.groups.iter().find(|group| group.gid == found.gid);
            let granted = match group {
                _ if owns(&found) => found.mode >> 6,
                Some(_) => found.mode >> 3,
                None => found.mode,
            };
            let needed = if part == path { 0o4 } else { 0o1 };
            need(self.user.uid == 0 || granted & needed != 0, "it could not read its file of keys")?;
            // Debian's sshd does not mind a group that has only this user in it.
            let is_own_group = group.is_some_and(|it| it.name == self.user.name && it.members.is_empty())
                && machine.exists("/etc/debian_version") == Ok(true);
            let is_safe = (found.uid == 0 || owns(&found))
                && found.mode & if is_own_group { 0o002 } else { 0o022 } == 0;
            need(
                is_safe || !is_strict,
                "others could change its file of keys, so StrictModes would reject that",
            )?;
            is_strict &= part != home;
        }
        Ok(())
    }
}
