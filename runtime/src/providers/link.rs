//! `Link`.

use super::file::{look, test_absent};
use crate::machine::FileKind;
use crate::writer::Attributes;
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct Link;

impl Provider for Link {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.required("path")?;
        if desired.is_absent() {
            return test_absent(machine, path, findings);
        }
        let target = desired.required("target")?;
        let is = match look(machine, path, true)? {
            Some((place, found)) if found.kind == FileKind::Link => {
                findings.compare(path, "target", &*place.link_target()?, target);
                return Attributes::judge(machine, desired, "mode", (path, &found), findings);
            }
            Some((_, found)) => format!("is a {}", found.kind.word()),
            None => "does not exist".into(),
        };
        findings.plain("state", false, format!("{path} {is}, expected a link to {target}"));
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let path = desired.required("path")?;
        if desired.is_absent() {
            return match writer.lstat(path)?.map(|found| found.kind) {
                Some(FileKind::Link) | None => writer.remove(path),
                Some(other) => {
                    Err(Error::new(format!("{path} is a {}, which a Link does not remove", other.word())))
                }
            };
        }
        let (target, attributes) =
            (desired.required("target")?, Attributes::wanted(writer, desired, "mode")?);
        if writer.read_link(path)?.as_deref() != Some(target) {
            writer.make_link(path, target)?;
        }
        writer.set_attributes_at(&writer.make_parents(path)?, attributes)
    }
}
