//! Projects built by hand, with blocks written as JSON.

use std::collections::BTreeSet;

use dscc_emitters::{Binding, Desired, Error, Owner, emit};
use dscc_model::azure::{Assignment, Azure, PackageRef};
use dscc_model::{
    Configuration, Expr, Interpreter, Kind, Parameter, Platform, Project, Properties, Released, Resource,
    Script, ScriptType, Type, Value, Waiver,
};
use dscc_package::{Engine, Package};
use serde_json::{Value as Json, json};

pub const MANAGEMENT_GROUP: &str = "/providers/Microsoft.Management/managementGroups/estate";
pub const SUBSCRIPTION: &str = "/subscriptions/00000000-0000-0000-0000-000000000000";
pub const GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/web";
pub const IDENTITY: &str = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/ops\
    /providers/Microsoft.ManagedIdentity/userAssignedIdentities/packages";

/// The project `shop`, with the configuration `Web`.
pub struct Fixture {
    configuration: Configuration,
    azure: Option<Json>,
    assignments: Vec<(String, PackageRef, Json)>,
    released: Vec<Released>,
}

fn file(name: &str, content: Expr) -> Resource {
    let properties = [("path", format!("/etc/{name}").into()), ("content", content)].into_iter().collect();
    Resource::new(name, Kind::Builtin(dscc_resources::named("File").unwrap()), properties)
}

fn windows_resource() -> Resource {
    let body = |text: &str| Some(Script { interpreter: Interpreter::Pwsh, text: text.into() });
    let (name, timeout) = ("Probe".into(), ScriptType::DEFAULT_TIMEOUT);
    let script = ScriptType {
        name,
        properties: Vec::new(),
        get: None,
        test: body("$true"),
        set: body("'set'"),
        timeout,
        user: None,
    };
    Resource::new("probe", Kind::Script(script.into()), Properties::default())
}

fn properties(block: &Json) -> impl Iterator<Item = (String, Value)> {
    block.as_object().into_iter().flatten().map(|(name, json)| (name.clone(), Value::from_json(json)))
}

impl Fixture {
    pub fn new() -> Self {
        Self::for_platform(Platform::Linux)
    }

    pub fn for_platform(platform: Platform) -> Self {
        let resource =
            if platform == Platform::Linux { file("motd", "hello".into()) } else { windows_resource() };
        let configuration = Configuration::new("Web", "1.0.0", platform, vec![resource]);
        let account =
            format!("{SUBSCRIPTION}/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/acmeops");
        let azure = json!({ "project": "shop", "scope": SUBSCRIPTION, "location": "uksouth", "storage_account": account });
        Self { configuration, azure: Some(azure), assignments: Vec::new(), released: Vec::new() }
    }

    pub fn motd(mut self, content: &str) -> Self {
        self.configuration.resources[0] = file("motd", content.into());
        self
    }

    pub fn waived(mut self) -> Self {
        self.configuration.resources[0].waiver = Some(Waiver { reason: "not now".into(), until: None });
        self
    }

    pub fn version(mut self, version: &str) -> Self {
        self.configuration.version = version.into();
        self
    }

    pub fn comment(mut self, text: &str) -> Self {
        self.configuration.description = Some(text.into());
        self
    }

    /// A string parameter is also the content of the file `/etc/<name>`.
    pub fn parameter(mut self, name: &str, ty: Type, default: Option<Value>) -> Self {
        if ty == Type::String {
            self.configuration.resources.push(file(name, Expr::Parameter(name.into())));
        }
        self.configuration.parameters.push(Parameter { name: name.into(), ty, default, description: None });
        self
    }

    pub fn azure(mut self, changes: Json) -> Self {
        self.azure.as_mut().unwrap().as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self
    }

    pub fn without_azure(self) -> Self {
        Self { azure: None, ..self }
    }

    /// The scope defaults to the subscription.
    pub fn assign(mut self, name: &str, block: Json) -> Self {
        self.assignments.push((name.into(), PackageRef::Configuration(0), block));
        self
    }

    /// Assigns a released package.
    pub fn hold(mut self, name: &str, bytes: &[u8], block: Json) -> Self {
        self.assignments.push((name.into(), PackageRef::Released(self.released.len()), block));
        self.released.push(Released { path: "releases/old.zip".into(), bytes: bytes.into() });
        self
    }

    pub fn package(&self) -> Package {
        // An empty deflate stream: nothing here runs the engine.
        let engine = Engine::from_deflated(&[3, 0][..], 0, 0, dscc_package::Knowledge::current());
        dscc_package::write(&self.configuration, Some(&engine)).unwrap()
    }

    pub fn emit(&self, owner: Owner) -> Result<Desired, Vec<Error>> {
        let azure = self.azure.as_ref().map(|block| Azure::check(&properties(block).collect()).unwrap());
        let assignment = |(name, package, block): &(String, PackageRef, Json)| {
            let given =
                [("scope".to_owned(), SUBSCRIPTION.into())].into_iter().chain(properties(block)).collect();
            let parameters = properties(&block["parameters"]).collect();
            Assignment::check(name, None, *package, parameters, &given, azure.as_ref()).unwrap()
        };
        let project = Project {
            configurations: vec![self.configuration.clone()],
            released: self.released.clone(),
            assignments: self.assignments.iter().map(assignment).collect(),
            azure,
        };
        emit(&project, &[self.package()], owner)
    }

    pub fn desired(&self) -> Desired {
        self.emit(Owner::Dscc).unwrap()
    }

    /// What one more assignment, `web`, becomes.
    pub fn binding(self, block: Json) -> Binding {
        self.assign("web", block).desired().bindings.pop().unwrap()
    }
}

/// Azure refuses a definition whose rule and declarations do not name the same parameters.
pub fn assert_parameters_are_used(definition: &Json) {
    let mut rule = definition["properties"]["policyRule"].clone();
    let template = rule.pointer_mut("/then/details/deployment/properties/template").map(Json::take);
    for (user, declarations) in [(&rule, &definition["properties"]["parameters"])]
        .into_iter()
        .chain(template.as_ref().map(|template| (template, &template["parameters"])))
    {
        let text = user.to_string();
        let used: BTreeSet<&str> =
            text.split("parameters('").skip(1).map(|rest| rest.split('\'').next().unwrap()).collect();
        assert_eq!(used, declarations.as_object().unwrap().keys().map(String::as_str).collect());
    }
}
