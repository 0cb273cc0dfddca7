//! Everything that one source tree describes.

use std::sync::Arc;

use crate::{Configuration, azure};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Project {
    pub configurations: Vec<Configuration>,
    pub released: Vec<Released>,
    pub azure: Option<azure::Azure>,
    pub assignments: Vec<azure::Assignment>,
}

/// A package that an assignment names with `file("old.zip")`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Released {
    pub path: String,
    pub bytes: Arc<[u8]>,
}

/// A place in a project, by name, which the compiler can turn back into a source line.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Site {
    Configuration { name: String },
    Parameter { configuration: String, name: String },
    Resource { configuration: String, id: String, property: Option<String> },
    Azure { property: Option<String> },
    Assignment { id: String, property: Option<String> },
}
