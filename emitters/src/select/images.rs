//! Which images count as Linux or as Windows. The verdicts are those of Microsoft's generated rules, except
//! where those take one system for the other.

use dscc_model::Platform;

use super::condition::Condition::{self, All, Any};
use super::condition::Field::{self, Offer, OsProfile, OsType, Publisher, Sku};
use super::condition::Test::{self, Exists, In, NotIn, NotStartsWith, StartsWith};
use super::machine::MachineKind;
use super::system;

const CIS: &str = "center-for-internet-security-inc";

/// An Azure machine of one of `kinds` runs `platform`: by its marketplace image, or because it says so itself.
///
/// The second way is what finds machines made from custom and specialized images. Those have no publisher, and
/// a specialized one has no `osProfile` either: only its disk names the system.
pub fn azure_machine(platform: Platform, kinds: &[MachineKind]) -> Condition {
    let declared = |kind: &MachineKind| {
        [is(OsProfile(*kind, platform), Exists(true)), is(OsType(*kind), StartsWith(system(platform)))]
    };
    let ((images, supported), other) = match platform {
        Platform::Linux => (linux(), Platform::Windows),
        Platform::Windows => (windows(), Platform::Linux),
    };
    // Some publishers sell both systems, as with SQL Server on Ubuntu, so the disk has the last word.
    let not_the_other = kinds.iter().map(|kind| is(OsType(*kind), NotStartsWith(system(other))));
    let by_image = All([Any(images)].into_iter().chain(not_the_other).collect());
    let by_itself = All(vec![Any(kinds.iter().flat_map(declared).collect()), supported]);
    Condition::Runs(platform, Box::new(Any(vec![by_image, by_itself])))
}

pub fn arc_machine(platform: Platform) -> Condition {
    Condition::Runs(platform, Box::new(is(OsType(MachineKind::Arc), StartsWith(system(platform)))))
}

/// The known images, and what any other machine must meet.
fn linux() -> (Vec<Condition>, Condition) {
    let in_part: [(&[&str], Field, Test); 6] = [
        (&["cloudera", "OpenLogic", "Oracle", "RedHat"], Sku, NotStartsWith("6")),
        (&["Canonical"], Sku, NotStartsWith("12")),
        (&["Suse"], Sku, NotStartsWith("11")),
        // As in the built-in definitions. The generator's `cis-windows` lets `cis-win-2019-stig` through.
        (&[CIS], Offer, NotStartsWith("cis-win")),
        (&["microsoft-ads"], Offer, StartsWith("linux")),
        (&["microsoft-dsvm"], Offer, NotStartsWith("dsvm-win")),
    ];
    let managed_services = ["AzureDatabricks", "azureopenshift"];
    let judged = in_part.iter().flat_map(|(publishers, ..)| *publishers).chain(&managed_services);
    let others = Any(vec![
        is(Publisher, Exists(false)),
        is(Publisher, NotIn(judged.map(|name| name.to_string()).collect())),
    ]);
    let wholly = [
        "checkpoint",
        "couchbase",
        "credativ",
        "datastax",
        "debian",
        "microsoft-aks",
        "paloaltonetworks",
        "qubole-inc",
        "scalegrid",
    ];
    (known(&wholly, in_part), others)
}

fn windows() -> (Vec<Condition>, Condition) {
    let in_part: [(&[&str], Field, Test); 8] = [
        (&["MicrosoftWindowsServer"], Sku, NotStartsWith("2008")),
        (&["MicrosoftSQLServer"], Offer, NotStartsWith("SQL2008")),
        (&["batch"], Offer, one_of(&["rendering-windows2016"])),
        (&[CIS], Offer, StartsWith("cis-windows-server-201")),
        (&["cloud-infrastructure-services"], Offer, StartsWith("ad")),
        (&["microsoft-ads"], Offer, one_of(&["standard-data-science-vm", "windows-data-science-vm"])),
        (&["microsoft-dsvm"], Offer, StartsWith("dsvm-win")),
        (&["pivotal"], Offer, StartsWith("bosh-windows-server")),
    ];
    let recent = All(vec![is(Offer, NotStartsWith("SQL2008")), is(Sku, NotStartsWith("2008"))]);
    let wholly = [
        "esri",
        "incredibuild",
        "MicrosoftDynamicsAX",
        "MicrosoftSharepoint",
        "MicrosoftVisualStudio",
        "MicrosoftWindowsDesktop",
        "MicrosoftWindowsServerHPCPack",
    ];
    (known(&wholly, in_part), Any(vec![is(Sku, Exists(false)), recent]))
}

/// Publishers all of whose images count, and publishers whose images count when they pass a test.
fn known<const N: usize>(wholly: &[&str], in_part: [(&[&str], Field, Test); N]) -> Vec<Condition> {
    let tested = in_part
        .map(|(publishers, field, test)| All(vec![is(Publisher, one_of(publishers)), is(field, test)]));
    [is(Publisher, one_of(wholly))].into_iter().chain(tested).collect()
}

fn is(field: Field, test: Test) -> Condition {
    Condition::Field(field, test)
}

fn one_of(names: &[&str]) -> Test {
    match names {
        [name] => Test::Equals(name.to_string()),
        _ => In(names.iter().map(|name| name.to_string()).collect()),
    }
}
