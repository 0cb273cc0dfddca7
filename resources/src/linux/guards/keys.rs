//! Which of an account's keys sshd would accept, and whether it has a host key to offer.

use dscc_host::Program;
use dscc_host::machine::{Group, Metadata, User};
use dscc_model::scalars;

use super::logins::{Access, FOREVER, NO_WAY, best, need};
use crate::common::fits_wildcard;
use crate::linux::shadow::today;
use crate::linux::view::View;
use crate::types::authorized_key::key::{Key, RSA};
use crate::types::sshd_config::split_arguments;

const USUAL_HOST_KEYS: &str =
    "/etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key";

impl Key<'_> {
    fn last_day(&self) -> i64 {
        self.expiry().map_or(FOREVER, |day| day - 1)
    }

    /// Whether sshd's list of algorithms has one that a current client would sign with for this key.
    fn is_among(&self, algorithms: &str) -> bool {
        match self.kind {
            RSA => ["rsa-sha2-512", "rsa-sha2-256"].iter().any(|name| allows(algorithms, name)),
            kind => allows(algorithms, kind),
        }
    }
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

/// Those in the value of one of sshd's settings.
pub(crate) fn named_paths(value: &str) -> Vec<String> {
    let mut paths = split_arguments(value).unwrap_or_default();
    paths.retain(|path| !path.eq_ignore_ascii_case("none"));
    paths
}

/// The path that an entry of `AuthorizedKeysFile` means for a user.
pub(crate) fn expand(pattern: &str, User { home, name, uid, .. }: &User) -> String {
    // sshd expands a tilde while it is still root.
    let mut rest = pattern.strip_prefix("~/").unwrap_or(pattern);
    let mut path = String::from(if pattern.starts_with("~/") { "/root/" } else { "" });
    while let Some((before, after)) = rest.split_once('%') {
        let (token, after) = after.split_at_checked(1).unwrap_or(("", after));
        path += before;
        path += &match token {
            "h" => home.clone(),
            "u" => name.clone(),
            "U" => uid.to_string(),
            _ => token.into(),
        };
        rest = after;
    }
    path += rest;
    if path.starts_with('/') { path } else { format!("{}/{path}", home.trim_end_matches('/')) }
}

/// A file of keys, or a folder above it, whose owner or mode keeps sshd from using the keys.
pub(crate) struct Distrust {
    pub path: String,
    pub why: &'static str,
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
        named_paths(&(self.setting)(name))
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
            let path = expand(&pattern, self.user);
            let text = self.view.text(&path).unwrap_or_default();
            for key in key_lines(&text).filter_map(Key::parse) {
                // Cloud images give root a key whose forced command only says to log in as someone else.
                if !key.has_option("command") {
                    let is_authority = key.has_option("cert-authority");
                    ways.push(
                        self.distrust(&path).map_or_else(|| self.judge(&key, is_authority), |it| Err(it.why)),
                    );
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

    pub fn judge(&self, key: &Key, is_authority: bool) -> Access {
        need(key.wrong_option().is_none(), "sshd would not understand the options of its key")?;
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
                    need(
                        listed.zip(key).is_none_or(|(listed, key)| listed.fingerprint != key.fingerprint),
                        REVOKED,
                    )?;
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
    pub fn distrust(&self, path: &str) -> Option<Distrust> {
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
            if self.user.uid != 0 && granted & needed == 0 {
                return Some(Distrust { path: part.into(), why: "it could not read its file of keys" });
            }
            // Debian's sshd does not mind a group that has only this user in it.
            let is_own_group = group.is_some_and(|it| it.name == self.user.name && it.members.is_empty())
                && machine.exists("/etc/debian_version") == Ok(true);
            let is_safe = (found.uid == 0 || owns(&found))
                && found.mode & if is_own_group { 0o002 } else { 0o022 } == 0;
            if is_strict && !is_safe {
                let why = "others could change its file of keys, so StrictModes would reject that";
                return Some(Distrust { path: part.into(), why });
            }
            is_strict &= part != home;
        }
        None
    }
}
