//! Users and groups, from the local files and then from `getent`: a static program crashes in `getpwnam`.

use std::rc::Rc;

use super::Machine;
use crate::{Error, Program, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// Usually `x`, which points to /etc/shadow.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

pub trait Account: Clone + 'static {
    const DATABASE: &'static str;
    fn parse(line: &str) -> Option<Self>;
    fn name_and_id(&self) -> (&str, u32);

    fn parse_all(text: &str) -> Vec<Self> {
        // As for the C library, a carriage return is part of the last field.
        text.split('\n')
            .map(str::trim_start)
            .filter(|line| !line.starts_with('#'))
            .filter_map(Self::parse)
            .collect()
    }
}

impl Account for User {
    const DATABASE: &'static str = "passwd";

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(7, ':');
        Some(Self {
            name: fields.next()?.into(),
            password: fields.next()?.into(),
            uid: fields.next()?.trim_start().parse().ok()?,
            gid: fields.next()?.trim_start().parse().ok()?,
            comment: fields.next().unwrap_or_default().into(),
            home: fields.next().unwrap_or_default().into(),
            shell: fields.next().unwrap_or_default().into(),
        })
    }

    fn name_and_id(&self) -> (&str, u32) {
        (&self.name, self.uid)
    }
}

impl Account for Group {
    const DATABASE: &'static str = "group";

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(4, ':');
        let (name, gid) = (fields.next()?.into(), fields.nth(1)?.trim_start().parse().ok()?);
        // The C library drops the space before a name, but not the space after it.
        let members =
            fields.next().unwrap_or_default().split(',').map(str::trim_start).filter(|name| !name.is_empty());
        Some(Self { name, gid, members: members.map(str::to_owned).collect() })
    }

    fn name_and_id(&self) -> (&str, u32) {
        (&self.name, self.gid)
    }
}

impl Machine {
    /// Those in /etc/passwd, in its order.
    pub fn users(&self) -> Result<Rc<Vec<User>>> {
        self.local()
    }

    /// Those in /etc/group, in its order.
    pub fn groups(&self) -> Result<Rc<Vec<Group>>> {
        self.local()
    }

    /// A user from any source, by name or number.
    pub fn user(&self, key: &str) -> Result<Option<User>> {
        self.account(key)
    }

    /// A group from any source, by name or number.
    pub fn group(&self, key: &str) -> Result<Option<Group>> {
        self.account(key)
    }

    /// The groups that a user gets at a login, from every source.
    pub fn group_ids(&self, user: &User) -> Result<Vec<u32>> {
        struct GroupIds(Vec<u32>);
        let ask = || {
            let listed = self.ask(Program::new("id").args(["-G", "--", &user.name]))?.checked()?;
            let ids: Result<_, _> = listed.stdout.split_whitespace().map(str::parse).collect();
            ids.map(GroupIds).map_err(|_| Error::new("`id` did not list groups").quoting(&listed.stdout))
        };
        self.cached(&user.name, ask).map(|ids| ids.0.clone())
    }

    /// The id that an `owner` means. A number needs no account.
    pub fn uid(&self, owner: &str) -> Result<Option<u32>> {
        self.id::<User>(owner)
    }

    pub fn gid(&self, group: &str) -> Result<Option<u32>> {
        self.id::<Group>(group)
    }

    /// For messages: the name, or else the number.
    pub fn user_name(&self, uid: u32) -> String {
        self.user(&uid.to_string()).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
    }

    pub fn group_name(&self, gid: u32) -> String {
        self.group(&gid.to_string()).ok().flatten().map_or_else(|| gid.to_string(), |group| group.name)
    }

    fn id<T: Account>(&self, key: &str) -> Result<Option<u32>> {
        match key.parse() {
            Ok(id) if id != u32::MAX => Ok(Some(id)),
            _ => Ok(self.account::<T>(key)?.map(|account| account.name_and_id().1)),
        }
    }

    fn local<T: Account>(&self) -> Result<Rc<Vec<T>>> {
        self.cached("", || {
            let path = format!("/etc/{}", T::DATABASE);
            let text = self.read_text(&path)?.ok_or_else(|| Error::new(format!("{path} does not exist")))?;
            Ok(T::parse_all(&text))
        })
    }

    fn account<T: Account>(&self, key: &str) -> Result<Option<T>> {
        const NOT_FOUND: i32 = 2;
        let look_up = || {
            let is_meant = |account: &&T| match key.parse::<u32>() {
                Ok(id) => account.name_and_id().1 == id,
                Err(_) => account.name_and_id().0 == key,
            };
            if let Some(account) = self.local::<T>()?.iter().find(is_meant) {
                return Ok(Some(account.clone()));
            }
            match self.ask(Program::new("getent").args(["--", T::DATABASE, key]))? {
                output if output.code == NOT_FOUND => Ok(None),
                output => Ok(output.checked()?.stdout.lines().find_map(T::parse)),
            }
        };
        self.cached(key, look_up).map(|account| Option::clone(&account))
    }
}
