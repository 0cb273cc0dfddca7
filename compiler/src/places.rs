//! Where each part of a project was written, for errors that later steps find.

use dscc_model::Site;

use crate::Location;

/// Where a block stands in the source, and each of its properties.
#[derive(Debug, Clone)]
pub struct Locations {
    pub at: Location,
    pub properties: Vec<(String, Location)>,
}

impl Locations {
    /// The line that sets a property, or else the name of the whole.
    pub fn of(&self, property: Option<&str>) -> Location {
        self.properties
            .iter()
            .find(|(name, _)| Some(name.as_str()) == property)
            .map_or(self.at, |(_, at)| *at)
    }
}

/// No site in it names a property.
#[derive(Debug, Default)]
pub struct Places(Vec<(Site, Locations)>);

impl Places {
    pub fn add(&mut self, site: Site, place: Locations) {
        self.0.push((site, place));
    }

    pub fn find(&self, site: &Site) -> Option<Location> {
        let mut whole = site.clone();
        let property = match &mut whole {
            Site::Resource { property, .. }
            | Site::Azure { property }
            | Site::Assignment { property, .. } => property.take(),
            Site::Configuration { .. } | Site::Parameter { .. } => None,
        };
        self.0.iter().find(|(known, _)| *known == whole).map(|(_, place)| place.of(property.as_deref()))
    }
}
