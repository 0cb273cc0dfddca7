//! The JSON files of `dist/`.

use std::collections::BTreeMap;

use dscc_model::azure::{Azure, Trust, unique_name};
use dscc_package::Package;
use serde_json::{Value as Json, json};

use crate::select::system;
use crate::{Binding, Desired, PolicyAssignment};

pub const MANIFEST: &str = "manifest.json";

/// The files of a build, by its manifest; `None` for a manifest that dscc did not write.
pub fn files_in_manifest(manifest: &[u8]) -> Option<std::collections::BTreeSet<String>> {
    let manifest: Json = serde_json::from_slice(manifest).ok()?;
    manifest.get("packages")?;
    manifest.get("files")?.as_array()?.iter().map(|name| name.as_str().map(str::to_owned)).collect()
}
const MANIFEST_FORMAT: u32 = 1;
const LONGEST_STEM: usize = 140;

impl Desired {
    /// Each JSON file by name. The manifest's `files` lists these and the zips.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for Binding { name, definition, assignment, .. } in &self.bindings {
            let [definition_file, assignment_file] = file_names(name);
            files.insert(definition_file, pretty(&named(&definition.id, &definition.name, &definition.body)));
            files.insert(assignment_file, pretty(&assignment_json(assignment)));
        }
        let zips = self.built.iter().map(zip_name);
        let mut names: Vec<String> = files.keys().cloned().chain(zips).chain([MANIFEST.into()]).collect();
        names.sort();
        files.insert(MANIFEST.into(), pretty(&self.manifest(names)));
        files
    }

    fn manifest(&self, files: Vec<String>) -> Json {
        let built = self.built.iter().map(|package| self.package(package, Some(zip_name(package))));
        let released = self.released.iter().map(|package| self.package(package, None));
        let assignments = self.bindings.iter().map(|binding| {
            let [definition_file, assignment_file] = file_names(&binding.name);
            let mut entry = dependants(&binding.assignment);
            entry["name"] = binding.name.clone().into();
            entry["mode"] = binding.mode.as_str().into();
            entry["package"] = json!({ "name": binding.package_name, "contentHash": binding.package_hash });
            entry["definition"] = json!({ "id": binding.definition.id, "file": definition_file });
            entry["assignment"] = json!({ "id": binding.assignment.id, "file": assignment_file });
            entry
        });
        let prerequisites = self.prerequisites.iter().map(|assignment| {
            let mut entry = dependants(assignment);
            entry["assignment"] = assignment_json(assignment);
            entry
        });
        json!({
            "format": MANIFEST_FORMAT,
            "files": files,
            "azure": self.azure.as_ref().map(settings),
            "packages": built.chain(released).collect::<Json>(),
            "assignments": assignments.collect::<Json>(),
            "prerequisites": prerequisites.collect::<Json>(),
        })
    }

    /// A released package has no `file`: its path would depend on the folder that the build ran in.
    fn package(&self, package: &Package, file: Option<String>) -> Json {
        let configuration = package.configuration();
        json!({
            "name": configuration.name,
            "version": configuration.version,
            "platform": system(configuration.platform),
            "file": file,
            "size": package.bytes().len(),
            "contentHash": package.hash(),
            "contentUri": self.blobs.iter().find(|blob| blob.hash == package.hash()).map(|blob| &blob.url),
        })
    }
}

fn zip_name(package: &Package) -> String {
    format!("{}.zip", package.configuration().name)
}

/// An assignment's key can be any text, and a file's name cannot.
pub(crate) fn file_names(assignment: &str) -> [String; 2] {
    let is_plain = assignment.chars().all(|c| c.is_ascii_alphanumeric() || "[]_-.".contains(c));
    let stem =
        if is_plain { assignment.to_owned() } else { unique_name(assignment, &[assignment], LONGEST_STEM) };
    ["definition", "assignment"].map(|kind| format!("{stem}.{kind}.json"))
}

fn settings(azure: &Azure) -> Json {
    let trust = azure.trust.as_ref().map(|trust| match trust {
        Trust::Names(names) => json!({ "names": names }),
        Trust::ServiceNow(it) => {
            json!({ "servicenow": { "url": it.url, "table": it.table, "field": it.field, "query": it.query } })
        }
    });
    json!({
        "project": azure.project,
        "scope": azure.scope,
        "cloud": azure.cloud.as_str(),
        "container": azure.container_id(),
        "identity": azure.identity.as_str(),
        "trust": trust,
    })
}

/// What an assignment needs besides itself.
fn dependants(assignment: &PolicyAssignment) -> Json {
    let roles = assignment
        .grants
        .iter()
        .map(|it| json!({ "name": it.role.name, "roleDefinitionId": it.role.id(), "scope": it.scope }));
    let tasks = assignment.remediations.iter().map(|it| it.request(&assignment.scope, "").body);
    json!({
        "scope": assignment.scope,
        "roles": roles.collect::<Json>(),
        "exemptions": assignment.exemptions.iter().map(|it| named(&it.id, &it.name, &it.body)).collect::<Json>(),
        "remediations": tasks.collect::<Json>(),
    })
}

fn assignment_json(assignment: &PolicyAssignment) -> Json {
    let mut json = named(&assignment.id, &assignment.name, &assignment.body);
    json["properties"]["scope"] = assignment.scope.as_str().into();
    json
}

fn named(id: &str, name: &str, body: &Json) -> Json {
    let mut json = body.clone();
    json["id"] = id.into();
    json["name"] = name.into();
    json
}

fn pretty(json: &Json) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(json).expect("JSON values can be written");
    bytes.push(b'\n');
    bytes
}
