//! Tests and sets a `Certificate`.

use dscc_host::certificates::CertificateStore;
use serde_json::json;

use super::file::Wanted;
use super::{Certificate, Desired, wanted};
use crate::prelude::provider::*;
use crate::providers::undo::Obstacles;

impl<'a> Provider<'a> for Certificate<'a> {
    fn test(_: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        for (one, is_there) in ask_of_each(desired, CertificateStore::has)? {
            let (label, must_be_there) = (one.label(desired.store), !desired.state.is_absent());
            let [actual, expected] = [is_there, must_be_there].map(|is| is.then_some("a certificate"));
            let finding = findings.state(label, is_there == must_be_there, actual, expected);
            if must_be_there && !is_there && one.content.is_none() {
                finding.unfixable().remarking("give its `content` to have it added");
            }
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let all = certificates(desired)?;
        let change = || {
            let store = CertificateStore::write(desired.store)?;
            all.iter().try_for_each(|one| match &one.content {
                _ if desired.state.is_absent() => store.remove(&one.thumbprint),
                Some(content) => store.add(content),
                None => Ok(()),
            })
        };
        writer.change(|| {
            change().map_err(|cause| Error::io("change", format!("the store {}", desired.store), cause))
        })
    }

    fn undo(_: &Machine, desired: &Desired) -> Result<Undo> {
        let mut undo = Undo::covering_programs();
        for (one, is_there) in ask_of_each(desired, CertificateStore::has)? {
            let label = one.label(desired.store);
            let key = aspect_key("certificate", &label, Certificate::state);
            let state = |state| json!({ Certificate::store: desired.store, Certificate::thumbprint: one.hex(), Certificate::state: state });
            match (is_there, desired.state.is_absent()) {
                // It would come back without its private key, and without the limits that the store had put on its use.
                (true, true) => undo.lasting(key, format!("the removal of {label}")),
                (false, false) if one.content.is_some() => {
                    let what = format!("the adding of {label}");
                    undo.part(key, what, Certificate::TYPE_NAME, state("absent"), state("present"));
                }
                _ => {}
            }
        }
        Ok(undo)
    }

    fn obstacles(_: &Machine, desired: &Desired) -> Result<Obstacles> {
        let has_key = ask_of_each(desired, CertificateStore::has_private_key)?.iter().any(|(_, has)| *has);
        Ok(Obstacles::default().staying_if(has_key, "it has been given a private key"))
    }
}

/// The answer is no in a store that does not exist.
fn ask_of_each(
    desired: &Desired,
    ask: fn(&CertificateStore, &[u8; 20]) -> std::io::Result<bool>,
) -> Result<Vec<(Wanted, bool)>> {
    let unreadable = |cause| Error::io("read", format!("the store {}", desired.store), cause);
    let store = CertificateStore::read(desired.store).map_err(unreadable)?;
    let answer = |one: Wanted| {
        let answer = store.as_ref().map_or(Ok(false), |store| ask(store, &one.thumbprint));
        Ok((one, answer.map_err(unreadable)?))
    };
    certificates(desired)?.into_iter().map(answer).collect()
}

fn certificates(desired: &Desired) -> Result<Vec<Wanted>> {
    wanted(desired.instance).map_or(Err("it names no certificate"), |(_, all)| all).map_err(Error::new)
}
