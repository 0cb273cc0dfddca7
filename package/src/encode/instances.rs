//! Writes instances with the properties that DSC wants on each. Each method gives the instance's `ResourceID`.

use dscc_model::dsc;

use super::MODULE_VERSION;
use crate::layout::{KEY, MODULE_NAME};
use crate::mof;

pub(super) type MofProperties<'a> = Vec<(&'a str, mof::Value<'a>)>;

pub(super) struct Instances<'a> {
    configuration: &'a str,
    pub writer: mof::Writer,
}

impl<'a> Instances<'a> {
    pub fn new(configuration: &'a str) -> Self {
        Self { configuration, writer: mof::Writer::default() }
    }

    /// The agent never sees the engine's document, so it names no module.
    pub fn add_for_engine(&mut self, class: &str, key: &str, properties: MofProperties) -> String {
        self.add(class, ["[", class, "]", key].concat(), properties)
    }

    /// An instance of one of the generated module's classes.
    pub fn add_own<'p>(&mut self, class: &str, key: &'p str, mut properties: MofProperties<'p>) -> String {
        properties.insert(0, (KEY, key.into()));
        self.add_for_agent(class, ["[", class, "]", key].concat(), [MODULE_NAME, MODULE_VERSION], properties)
    }

    pub fn add_imported(
        &mut self,
        of_type: &dsc::ResourceType,
        key: &str,
        properties: MofProperties,
    ) -> String {
        let (resource_id, module) = (format!("[{}]{key}", of_type.friendly_name), &of_type.module_name);
        self.add_for_agent(&of_type.class_name, resource_id, [module, &of_type.module_version], properties)
    }

    pub fn finish(self) -> String {
        self.writer.finish(self.configuration)
    }

    fn add_for_agent(
        &mut self,
        class: &str,
        resource_id: String,
        module: [&str; 2],
        properties: MofProperties,
    ) -> String {
        let mut properties = properties;
        properties.extend([
            ("ModuleName", module[0].into()),
            ("ModuleVersion", module[1].into()),
            ("ConfigurationName", self.configuration.into()),
        ]);
        self.add(class, resource_id, properties)
    }

    fn add(&mut self, class: &str, resource_id: String, properties: MofProperties) -> String {
        let mut properties = properties;
        properties.insert(0, ("ResourceID", resource_id.as_str().into()));
        self.writer.instance(class, &properties);
        resource_id
    }
}
