//! The mark in an Azure object's metadata that says whose it is. It takes the place of a state file.

use dscc_model::azure::{Azure, Mode, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::expression::unique_string;
use crate::{authorization_id, definition};

const FORMAT: u32 = 1;
const KEY: &str = "dscc";
/// The long ids have a metadata property of their own, since Azure allows each only 1,024 characters.
const ACCESS_KEY: &str = "dsccAccess";
const ACCESS_FIELDS: [&str; 3] = ["container", "identity", "prerequisitesId"];
/// Ends the name of a block that stands in for another. No name in the source can end so.
pub(crate) const STAND_IN: &str = " (stand-in)";

/// The tool that creates, changes and deletes the objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    #[default]
    Dscc,
    Terraform,
}

/// A definition's mark is the fullest: from it, everything that belongs with the definition can be found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    pub format: u32,
    pub project: String,
    /// The project's `scope`.
    pub scope: Scope,
    pub owner: Owner,
    /// The `assignment` block's name, or its `deployed_as`. The prerequisites have none.
    pub assignment: Option<String>,
    pub assignment_id: String,
    pub prerequisites_id: Option<String>,
    pub mode: Option<Mode>,
    /// The package's name.
    pub package: Option<String>,
    /// Where the assignment's identity is, if it has one.
    pub location: Option<String>,
    /// How machines read the package.
    pub identity: Option<String>,
    pub container: Option<Scope>,
    /// A digest of the package without its engine.
    pub configuration: Option<String>,
    /// A digest of the engine.
    pub engine: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum MarkError {
    #[error("{id} was deployed by a newer dscc (its mark has format {format}, and this dscc knows {FORMAT})")]
    Newer { id: String, format: u64 },
    #[error("the `{KEY}` metadata of {id} is damaged: {source}")]
    Damaged { id: String, source: serde_json::Error },
}

impl Mark {
    pub(crate) fn new(azure: &Azure, owner: Owner, assignment: Option<&str>, assignment_id: &str) -> Self {
        Self {
            format: FORMAT,
            project: azure.project.clone(),
            scope: azure.scope.clone(),
            owner,
            assignment: assignment.map(str::to_owned),
            assignment_id: assignment_id.to_owned(),
            prerequisites_id: None,
            mode: None,
            package: None,
            location: None,
            identity: None,
            container: None,
            configuration: None,
            engine: None,
        }
    }

    /// The mark of a definition, assignment or exemption as Azure returns it.
    pub fn read(object: &Json) -> Result<Option<Self>, MarkError> {
        let metadata = &object["properties"]["metadata"];
        let Some(mut fields) = metadata[KEY].as_object().cloned() else { return Ok(None) };
        let id = object["id"].as_str().unwrap_or("an object").to_owned();
        if let Some(format) =
            fields.get("format").and_then(Json::as_u64).filter(|found| *found > FORMAT.into())
        {
            return Err(MarkError::Newer { id, format });
        }
        fields.extend(metadata[ACCESS_KEY].as_object().cloned().unwrap_or_default());
        serde_json::from_value(fields.into()).map(Some).map_err(|source| MarkError::Damaged { id, source })
    }

    /// The metadata properties that carry it.
    pub(crate) fn metadata(&self) -> Map<String, Json> {
        let Ok(Json::Object(fields)) = serde_json::to_value(self) else {
            unreachable!("a mark is a plain struct")
        };
        let (access, own): (Map<_, _>, Map<_, _>) = fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .partition(|(name, _)| ACCESS_FIELDS.contains(&name.as_str()));
        let parts = [(KEY, own), (ACCESS_KEY, access)].into_iter().filter(|(_, part)| !part.is_empty());
        parts.map(|(key, part)| (key.to_owned(), part.into())).collect()
    }

    /// Whether the object is this project's, and that tool's to change.
    pub fn belongs_to(&self, owner: Owner, project: &str, scope: &Scope) -> bool {
        self.owner == owner && self.project == project && self.scope == *scope
    }

    /// Whether it only covers a block's machines while that block's objects are made anew.
    pub fn is_stand_in(&self) -> bool {
        self.assignment.as_ref().is_some_and(|name| name.ends_with(STAND_IN))
    }

    /// The id of the block's definition. A copy made in the portal has the same mark, but another id.
    pub fn definition_id(&self) -> Option<String> {
        let name = definition::name(&self.project, self.assignment.as_ref()?);
        Some(authorization_id(&self.scope, "policyDefinitions", &name))
    }

    /// The name that the assignment's guest assignment has on each machine.
    pub fn guest_assignment_name(&self) -> Option<String> {
        self.guest_name_for(&self.assignment_id)
    }

    /// Azure does not promise the letter case in which a rule sees its assignment's id, so the usual ones count.
    pub fn owns_guest_assignment(&self, name: &str) -> bool {
        let id = &self.assignment_id;
        [id.clone(), id.replace("/resourceGroups/", "/resourcegroups/"), id.to_lowercase()]
            .iter()
            .any(|id| self.guest_name_for(id).is_some_and(|own| own.eq_ignore_ascii_case(name)))
    }

    fn guest_name_for(&self, assignment_id: &str) -> Option<String> {
        Some(format!("{}$pid{}", self.package.as_ref()?, unique_string(&[assignment_id, ""])))
    }

    /// Why this assignment cannot be an update of `old`. Empty when it can.
    pub fn replacement_reasons(&self, old: &Mark) -> Vec<String> {
        if self.assignment_id.to_lowercase() == old.assignment_id.to_lowercase() {
            return Vec::new();
        }
        let aspects = |mark: &Mark| {
            let scope = mark.assignment_id.rsplit_once("/providers/").map(|(scope, _)| scope.to_owned());
            [
                ("scope", scope, "an assignment cannot move"),
                ("mode", mark.mode.map(|mode| mode.as_str().to_owned()), "machines would keep the old mode"),
                ("configuration", mark.package.clone(), "machines would keep running the old one"),
                ("location", mark.location.clone(), "Azure cannot move an assignment's identity"),
                ("identity", mark.identity.clone(), "machines would keep using the old one"),
                (
                    "container",
                    mark.container.clone().map(String::from),
                    "machines would keep reading the old one",
                ),
            ]
        };
        let mut reasons = Vec::new();
        for ((what, before, why), (_, after, _)) in aspects(old).into_iter().zip(aspects(self)) {
            if let (Some(before), Some(after)) = (before, after)
                && before.to_lowercase() != after.to_lowercase()
            {
                reasons.push(format!("the {what} changes from {before} to {after}, and {why}"));
            }
        }
        if let (Some(before), Some(after)) = (&old.assignment, &self.assignment)
            && before != after
        {
            reasons.push(format!(
                "`{before}` is now called `{after}` (if that is all, `deployed_as = {before:?}` keeps the assignment \
                 and its identity)"
            ));
        }
        if reasons.is_empty() {
            reasons.push(format!("the definition names another assignment, {}", old.assignment_id));
        }
        reasons
    }
}
