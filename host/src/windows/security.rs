//! Security descriptors, and the account and privileges of this process.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, GetLastError, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, AdjustTokenPrivileges, CheckTokenMembership, CreateWellKnownSid,
    DACL_SECURITY_INFORMATION, GROUP_SECURITY_INFORMATION, GetAce, GetKernelObjectSecurity,
    GetSecurityDescriptorDacl, GetSecurityDescriptorOwner, GetTokenInformation, INHERIT_ONLY_ACE,
    LUID_AND_ATTRIBUTES, LookupPrivilegeValueW, OWNER_SECURITY_INFORMATION,
    PROTECTED_DACL_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, PSID, SACL_SECURITY_INFORMATION,
    SE_PRIVILEGE_ENABLED, SECURITY_ATTRIBUTES, SetKernelObjectSecurity, TOKEN_ADJUST_PRIVILEGES,
    TOKEN_PRIVILEGES, TOKEN_QUERY, TOKEN_USER, TokenUser, WinBuiltinAdministratorsSid,
};
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, READ_CONTROL,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::access::{ADMINISTRATORS, Access, Entry, SYSTEM};
use super::system::{checked, is_one_of, owned, text_at, wide};

const OWNER_GROUP_AND_LIST: u32 =
    OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;

/// A security descriptor in one piece. Its words are aligned as Windows needs them.
pub struct Descriptor(Vec<u32>);

impl Descriptor {
    /// The owner, group and list of a file that was opened with `READ_CONTROL`.
    pub fn of(file: &File) -> io::Result<Self> {
        Self::read(file, 0)
    }

    /// Its audit entries too. It must have been opened with `ACCESS_SYSTEM_SECURITY`.
    pub fn with_auditing(file: &File) -> io::Result<Self> {
        Self::read(file, SACL_SECURITY_INFORMATION)
    }

    fn read(file: &File, more: u32) -> io::Result<Self> {
        let parts = OWNER_GROUP_AND_LIST | more;
        let (mut words, mut needed) = (vec![0u32; 256], 0);
        loop {
            let size = size_of_val(&words[..]) as u32;
            let buffer = words.as_mut_ptr().cast();
            match checked(unsafe {
                GetKernelObjectSecurity(file.as_raw_handle(), parts, buffer, size, &mut needed)
            }) {
                Err(_) if needed > size => words.resize(needed.div_ceil(4) as usize, 0),
                outcome => return outcome.map(|()| Self(words)),
            }
        }
    }

    pub fn from_sddl(text: &str) -> io::Result<Self> {
        let (text, mut made, mut size) = (wide(text), null_mut(), 0);
        checked(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut made,
                &mut size,
            )
        })?;
        let mut words = vec![0u32; size.div_ceil(4) as usize];
        unsafe { std::ptr::copy_nonoverlapping(made.cast::<u8>(), words.as_mut_ptr().cast(), size as usize) };
        unsafe { LocalFree(made) };
        Ok(Self(words))
    }

    pub fn to_sddl(&self) -> io::Result<String> {
        let (parts, mut made) = (OWNER_GROUP_AND_LIST | SACL_SECURITY_INFORMATION, null_mut());
        checked(unsafe {
            ConvertSecurityDescriptorToStringSecurityDescriptorW(
                self.pointer(),
                SDDL_REVISION_1,
                parts,
                &mut made,
                null_mut(),
            )
        })?;
        let text = unsafe { text_at(made) };
        unsafe { LocalFree(made.cast()) };
        Ok(text)
    }

    /// Windows' calls take a pointer that could be written through, but these only read it.
    pub(crate) fn pointer(&self) -> PSECURITY_DESCRIPTOR {
        self.0.as_ptr().cast_mut().cast()
    }

    pub fn access(&self) -> io::Result<Access> {
        // The kinds of entry that start as an ACCESS_ALLOWED_ACE does. The others are for Active Directory.
        const ALLOWED: u8 = 0;
        const DENIED: u8 = 1;
        const ALLOWED_IF: u8 = 9;
        const DENIED_IF: u8 = 10;
        let (mut owner, mut list, mut has_list, mut is_default) = (null_mut(), null_mut(), 0, 0);
        checked(unsafe { GetSecurityDescriptorOwner(self.pointer(), &mut owner, &mut is_default) })?;
        checked(unsafe {
            GetSecurityDescriptorDacl(self.pointer(), &mut has_list, &mut list, &mut is_default)
        })?;
        // FAT has neither.
        let owner = if owner.is_null() { String::new() } else { sid_text(owner)? };
        if has_list == 0 || list.is_null() {
            return Ok(Access { owner, entries: None });
        }
        let mut entries = Vec::new();
        for index in 0..unsafe { (*list).AceCount } {
            let mut found = null_mut();
            checked(unsafe { GetAce(list, index.into(), &mut found) })?;
            let found = found.cast::<ACCESS_ALLOWED_ACE>();
            let header = unsafe { (*found).Header };
            if u32::from(header.AceFlags) & INHERIT_ONLY_ACE != 0 {
                continue;
            }
            if ![ALLOWED, DENIED, ALLOWED_IF, DENIED_IF].contains(&header.AceType) {
                return Err(io::Error::other("its access control list has an entry of an unknown kind"));
            }
            entries.push(Entry {
                allows: [ALLOWED, ALLOWED_IF].contains(&header.AceType),
                is_conditional: header.AceType >= ALLOWED_IF,
                account: sid_text(unsafe { &raw mut (*found).SidStart }.cast())?,
                rights: unsafe { (*found).Mask },
            });
        }
        Ok(Access { owner, entries: Some(entries) })
    }
}

/// Takes the groups that everybody is in off the list of a file that was opened with `READ_CONTROL` and `WRITE_DAC`.
pub(crate) fn shut_out_crowds(file: &File) -> io::Result<()> {
    let access = Descriptor::of(file)?.access()?;
    if !access.is_exposed() {
        return Ok(());
    }
    let list = access.without_crowds(private_owner());
    let list = list.ok_or_else(|| io::Error::other("its access control list has a conditional entry"))?;
    let (descriptor, parts) =
        (Descriptor::from_sddl(&list)?, DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION);
    checked(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), parts, descriptor.pointer()) })
}

/// Makes a folder that only its owner and the system can enter, unless it is there.
pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    let owner = private_owner();
    let descriptor =
        Descriptor::from_sddl(&format!("O:{owner}D:P(A;OICI;FA;;;{owner})(A;OICI;FA;;;{SYSTEM})"))?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.pointer(),
        bInheritHandle: 0,
    };
    let path = wide(path);
    match checked(unsafe { CreateDirectoryW(path.as_ptr(), &attributes) }) {
        Err(cause) if is_one_of(&cause, &[ERROR_ALREADY_EXISTS]) => Ok(()),
        outcome => outcome,
    }
}

/// What is at `path` itself, which may be a link.
pub(crate) fn access_at(path: &Path) -> io::Result<Access> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    Descriptor::of(&File::options().access_mode(READ_CONTROL).custom_flags(flags).open(path)?)?.access()
}

/// Administrators share what is private with the agent, which runs as the system.
fn private_owner() -> &'static str {
    if is_administrator() { ADMINISTRATORS } else { own_account() }
}

/// The SID that this process runs as; empty if Windows does not tell.
pub fn own_account() -> &'static str {
    static ACCOUNT: LazyLock<String> = LazyLock::new(|| {
        let read = || {
            let (token, mut buffer, mut size) = (own_token(TOKEN_QUERY)?, [0u64; 32], 0);
            let (user, room) = (buffer.as_mut_ptr().cast::<TOKEN_USER>(), size_of_val(&buffer) as u32);
            checked(unsafe {
                GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), room, &mut size)
            })?;
            sid_text(unsafe { (*user).User.Sid })
        };
        read().unwrap_or_default()
    });
    &ACCOUNT
}

/// Whether this process is the system, or an administrator's that was started with "Run as administrator".
pub fn is_administrator() -> bool {
    let (mut buffer, mut is_member) = ([0u32; 17], 0);
    let (sid, mut size) = (buffer.as_mut_ptr().cast(), size_of_val(&buffer) as u32);
    let is_made = unsafe { CreateWellKnownSid(WinBuiltinAdministratorsSid, null_mut(), sid, &mut size) } != 0;
    is_made && unsafe { CheckTokenMembership(null_mut(), sid, &mut is_member) } != 0 && is_member != 0
}

/// Turns on a privilege such as `SeSecurityPrivilege`, for the rest of the process. It fails if the account lacks it.
pub fn enable_privilege(name: &str) -> io::Result<()> {
    let (token, name) = (own_token(TOKEN_ADJUST_PRIVILEGES)?, wide(name));
    let mut privilege = LUID_AND_ATTRIBUTES { Attributes: SE_PRIVILEGE_ENABLED, ..Default::default() };
    checked(unsafe { LookupPrivilegeValueW(null(), name.as_ptr(), &mut privilege.Luid) })?;
    let wanted = TOKEN_PRIVILEGES { PrivilegeCount: 1, Privileges: [privilege] };
    checked(unsafe { AdjustTokenPrivileges(token.as_raw_handle(), 0, &wanted, 0, null_mut(), null_mut()) })?;
    // The call succeeds for a privilege that the account does not have, and says so only here.
    match unsafe { GetLastError() } {
        windows_sys::Win32::Foundation::ERROR_NOT_ALL_ASSIGNED => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn own_token(rights: u32) -> io::Result<OwnedHandle> {
    let mut token = null_mut();
    checked(unsafe { OpenProcessToken(GetCurrentProcess(), rights, &mut token) })?;
    owned(token)
}

/// `sid` must point to a SID that Windows has given.
pub(crate) fn sid_text(sid: PSID) -> io::Result<String> {
    let mut made = null_mut();
    checked(unsafe { ConvertSidToStringSidW(sid, &mut made) })?;
    let text = unsafe { text_at(made) };
    unsafe { LocalFree(made.cast()) };
    Ok(text)
}
