//! A line of a file of public keys, read as sshd reads it.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use dscc_model::scalars::Date;
use dscc_model::text;

pub(crate) const RSA: &str = "ssh-rsa";
const BLANK: [char; 2] = [' ', '\t'];

/// Each of these also has a form that starts with `no-`.
const PERMISSIONS: [&str; 7] = [
    "agent-forwarding",
    "port-forwarding",
    "pty",
    "touch-required",
    "user-rc",
    "verify-required",
    "x11-forwarding",
];

#[derive(Clone)]
pub(crate) struct Key<'a> {
    /// As they are written, with commas between them.
    pub options: &'a str,
    pub kind: &'a str,
    pub encoded: &'a str,
    pub comment: &'a str,
    /// As `ssh-keygen -l` gives it. It is the same for every way of writing the key.
    pub fingerprint: String,
    /// Zero for other kinds than RSA.
    #[cfg_attr(not(linux_providers), allow(dead_code))]
    pub rsa_bits: usize,
}

impl<'a> Key<'a> {
    /// `None` for a line that holds no whole key. Its options may still be wrong.
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.split('\0').next()?.trim_start_matches(BLANK);
        if line.starts_with('#') {
            return None;
        }
        Self::after("", line).or_else(|| {
            let (options, rest) = line.split_at(find_unquoted(line, &BLANK)?);
            Self::after(options, rest.trim_start_matches(BLANK))
        })
    }

    fn after(options: &'a str, rest: &'a str) -> Option<Self> {
        let (kind, rest) = rest.split_once(BLANK)?;
        let kind = match kind {
            "rsa-sha2-256" | "rsa-sha2-512" => RSA,
            "webauthn-sk-ecdsa-sha2-nistp256@openssh.com" => "sk-ecdsa-sha2-nistp256@openssh.com",
            kind => kind,
        };
        let rest = rest.trim_start_matches(BLANK);
        let (encoded, comment) = rest.split_once([' ', '\t', '\r']).unwrap_or((rest, ""));
        // sshd skips the other kinds of space inside a key.
        let blob = STANDARD.decode(encoded.replace(['\x0b', '\x0c'], "")).ok()?;
        let mut fields = fields(&blob)?;
        if !is_whole(kind, &fields) {
            return None;
        }
        let mut rsa_bits = 0;
        if let (RSA, [_, exponent, modulus]) = (kind, &mut fields[..]) {
            (*exponent, *modulus) = (shortest(exponent)?, shortest(modulus)?);
            rsa_bits = modulus.len() * 8 - modulus[0].leading_zeros() as usize;
        }
        Some(Self {
            options,
            kind,
            encoded,
            comment: comment.trim(),
            fingerprint: fingerprint(&fields),
            rsa_bits,
        })
    }

    pub fn line(&self) -> String {
        let parts = [self.options, self.kind, self.encoded, self.comment];
        text::join(parts.into_iter().filter(|part| !part.is_empty()), " ")
    }

    /// Each name in lower case, with its value, which still has its quotes.
    fn each_option(&self) -> Vec<(String, Option<&'a str>)> {
        let (mut rest, mut found) = (self.options, Vec::new());
        while !rest.is_empty() {
            let end = find_unquoted(rest, &[',']).unwrap_or(rest.len());
            match rest[..end].split_once('=') {
                Some((name, value)) => found.push((name.to_ascii_lowercase(), Some(value))),
                None if end == 0 => {}
                None => found.push((rest[..end].to_ascii_lowercase(), None)),
            }
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        found
    }

    /// The options in one spelling. Their order counts, since `pty` can follow `restrict`.
    pub fn canonical_options(&self) -> String {
        let spelled = self.each_option().into_iter().map(|(name, value)| match value {
            Some(value) => format!("{name}={value}"),
            None => name,
        });
        text::join(spelled, ",")
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.each_option().iter().any(|(own, _)| own == name)
    }

    /// The day, counted from 1970, on which it stops working.
    #[cfg(linux_providers)]
    pub fn expiry(&self) -> Option<i64> {
        let times = self.each_option().into_iter().filter(|(name, _)| name == "expiry-time");
        times.map(|(_, time)| time.and_then(unquoted).and_then(expiry_day).unwrap_or(0)).min()
    }

    /// The name of an option for which sshd would pass over the whole line.
    pub fn wrong_option(&self) -> Option<String> {
        let options = self.each_option();
        let is_right = |name: &str, value: Option<&str>| {
            let Some(value) = value else {
                return ["restrict", "cert-authority"].contains(&name)
                    || PERMISSIONS.contains(&name.strip_prefix("no-").unwrap_or(name));
            };
            let Some(value) = unquoted(value) else { return false };
            let is_alone = options.iter().filter(|(other, _)| other == name).count() == 1;
            match name {
                "command" => is_alone,
                "from" => is_alone && !value.is_empty(),
                "principals" => is_alone && self.has_option("cert-authority"),
                "expiry-time" => expiry_day(value).is_some(),
                "environment" => value.split_once('=').is_some_and(|(variable, _)| {
                    !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                }),
                "permitopen" => value.rsplit_once([':', '/']).is_some_and(|(_, port)| is_port(port)),
                "permitlisten" => value.rsplit(':').next().is_some_and(is_port),
                "tunnel" => value == "any" || value.parse::<u32>().is_ok(),
                _ => false,
            }
        };
        options.iter().find(|(name, value)| !is_right(name, *value)).map(|(name, _)| name.clone())
    }
}

/// Whether sshd passes over the line without looking for a key.
pub(crate) fn is_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start_matches(BLANK).starts_with('#')
}

/// The first of `wanted` outside double quotes.
pub(crate) fn find_unquoted(text: &str, wanted: &[char]) -> Option<usize> {
    let mut is_quoted = false;
    for (at, c) in text.char_indices() {
        if c == '"' && !text[..at].ends_with('\\') {
            is_quoted = !is_quoted;
        } else if !is_quoted && wanted.contains(&c) {
            return Some(at);
        }
    }
    None
}

fn unquoted(value: &str) -> Option<&str> {
    let inner = value.strip_prefix('"')?.strip_suffix('"')?;
    (!inner.replace("\\\"", "").contains('"') && !inner.ends_with('\\')).then_some(inner)
}

/// sshd also takes the name of a service.
fn is_port(port: &str) -> bool {
    port.starts_with(|c: char| c.is_ascii_lowercase())
        || port == "*"
        || port.parse::<u16>().is_ok_and(|it| it > 0)
}

/// Of `YYYYMMDD[HHMM[SS]][Z]`.
fn expiry_day(time: &str) -> Option<i64> {
    let time = time.strip_suffix(['Z', 'z']).or(time.strip_suffix("UTC")).unwrap_or(time);
    let is_below = |at: usize, limit: &str| time.get(at..at + 2).is_none_or(|digits| digits < limit);
    let is_time = [8, 12, 14].contains(&time.len())
        && time.bytes().all(|byte| byte.is_ascii_digit())
        && is_below(8, "24")
        && is_below(10, "60")
        && is_below(12, "62");
    if !is_time {
        return None;
    }
    Date::parse(&format!("{}-{}-{}", &time[..4], &time[4..6], &time[6..8])).ok().map(|day| day.unix_days())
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

fn is_whole(kind: &str, fields: &[&[u8]]) -> bool {
    let Some((name, numbers)) = fields.split_first() else { return false };
    let has_lengths =
        |lengths: &[usize]| numbers.iter().map(|it| it.len()).take(lengths.len()).eq(lengths.iter().copied());
    let (count, lengths): (_, &[usize]) = match kind {
        RSA => (2, &[]),
        "ssh-dss" => (4, &[]),
        "ssh-ed25519" => (1, &[32]),
        "sk-ssh-ed25519@openssh.com" => (2, &[32]),
        "ecdsa-sha2-nistp256" => (2, &[8, 65]),
        "ecdsa-sha2-nistp384" => (2, &[8, 97]),
        "ecdsa-sha2-nistp521" => (2, &[8, 133]),
        "sk-ecdsa-sha2-nistp256@openssh.com" => (3, &[8, 65]),
        _ => return false,
    };
    *name == kind.as_bytes() && numbers.len() == count && has_lengths(lengths)
}

/// A positive number without the zeros before it, except the one that keeps it positive.
fn shortest(number: &[u8]) -> Option<&[u8]> {
    let first = number.iter().position(|byte| *byte != 0)?;
    Some(&number[first.checked_sub(usize::from(number[first] >= 0x80))?..])
}

fn fingerprint(fields: &[&[u8]]) -> String {
    let mut blob = Vec::new();
    for field in fields {
        blob.extend((field.len() as u32).to_be_bytes());
        blob.extend_from_slice(field);
    }
    let hex = text::sha256(&blob);
    let digest = (0..hex.len()).step_by(2).filter_map(|at| u8::from_str_radix(&hex[at..at + 2], 16).ok());
    format!("SHA256:{}", STANDARD_NO_PAD.encode(digest.collect::<Vec<_>>()))
}
