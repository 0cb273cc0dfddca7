//! Which resources a run with `--only` or `--skip` covers.

use dscc_host::{Error, Result};
use dscc_model::{Configuration, Resource, text};

/// Whether each resource is left out, by position. The default leaves nothing out.
#[derive(Debug, Clone, Default)]
pub struct Selection(Vec<bool>);

impl Selection {
    /// With no name in `only`, everything that `skip` does not name.
    pub fn new(configuration: &Configuration, only: &[String], skip: &[String]) -> Result<Self> {
        let (wanted, skipped) =
            (named(configuration, only, "--only")?, named(configuration, skip, "--skip")?);
        let is_left_out = |(is_wanted, is_skipped)| is_skipped || !(is_wanted || only.is_empty());
        let left_out: Vec<bool> = wanted.into_iter().zip(skipped).map(is_left_out).collect();
        if !left_out.is_empty() && !left_out.contains(&false) {
            return Err(Error::new("--skip leaves no resource to run"));
        }
        Ok(Self(left_out))
    }

    pub(crate) fn leaves_out(&self, position: usize) -> bool {
        self.0.get(position) == Some(&true)
    }

    pub(crate) fn is_whole(&self) -> bool {
        !self.0.contains(&true)
    }
}

/// Whether one of `names` stands for each resource.
fn named(configuration: &Configuration, names: &[String], option: &str) -> Result<Vec<bool>> {
    let ids = || configuration.resources.iter().map(|resource| resource.id.as_str());
    let mut is_named = vec![false; configuration.resources.len()];
    for name in names {
        // Source has quotes around a key, and ids do not.
        let bare = name.replace("[\"", "[").replace("\"]", "]");
        let mut matches_any = false;
        for (is_named, id) in is_named.iter_mut().zip(ids()) {
            if covers(name, id) || covers(&bare, id) {
                (*is_named, matches_any) = (true, true);
            }
        }
        if !matches_any {
            let (help, configuration) = (help(configuration, &bare, option), &configuration.name);
            return Err(Error::new(format!(
                "{option} `{name}` matches no resource of {configuration}; {help}"
            )));
        }
    }
    Ok(is_named)
}

/// What to write instead of a name that matches nothing.
fn help(configuration: &Configuration, name: &str, option: &str) -> String {
    let is_item_of = |it: &&Resource| it.item_name.is_some() && covers(&it.id, name);
    if let Some(Resource { id, .. }) = configuration.resources.iter().find(is_item_of) {
        return format!("the items of a loop that the machine works out run together, so name `{id}`");
    }
    let ids = || configuration.resources.iter().map(|resource| resource.id.as_str());
    if name.split(',').all(|part| ids().any(|id| covers(part.trim(), id))) && name.contains(',') {
        return format!("give each name a {option} of its own");
    }
    let groups = ids().filter_map(|id| id.split(['.', '[']).next());
    match text::closest(name, ids().chain(groups)) {
        Some(close) => format!("did you mean `{close}`?"),
        None => "give an id as reports print it, or the name of a loop or a component".into(),
    }
}

/// Whether `name` is this id, or a loop or a component that holds it.
fn covers(name: &str, id: &str) -> bool {
    let is_whole_name = !name.is_empty() && name.matches('[').count() <= name.matches(']').count();
    id.strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || (rest.starts_with(['.', '[']) && is_whole_name))
}
