//! Finishing a configuration, once all its instances have been made.

use std::collections::HashSet;

use dscc_model::{Configuration, Expr, Kind, Platform, Removed, Site, dsc};
use dscc_model::{Resource, Source, Type, paths, text};
use dscc_resources::types::directory;

use super::instances::Draft;
use super::{Expander, Output, ordering};
use crate::places::Locations;
use crate::session::Reported;
use crate::{Code, Diagnostic, check, program, wording};

impl<'p> Expander<'p, '_, '_> {
    pub(super) fn configuration(
        &mut self,
        written: &'p program::Configuration,
    ) -> Result<Configuration, Reported> {
        self.output = Output::default();
        self.run(&written.body);
        let (settings, place) =
            self.settings(&written.settings, &check::configuration_properties(), written.at);
        let settings = settings.unwrap_or_default();
        let version = settings.text("version").inspect(|version| self.check_version(version, &place));
        let platform = settings
            .text("platform")
            .map(|name| if name == "linux" { Platform::Linux } else { Platform::Windows });

        let rows = settings.int("rows").and_then(|rows| usize::try_from(rows).ok());

        let removed =
            if settings.text("removed") == Some("revert") { Removed::Revert } else { Removed::Keep };

        let frequency_minutes = settings.int("frequency_minutes").and_then(|it| it.try_into().ok());
        let metaconfig =
            dsc::Metaconfig { audit_only: settings.flag("audit_only") == Some(true), frequency_minutes };

        let window = self.apply_windows(written.window.as_ref(), &metaconfig);
        self.output.has_failures |= window.is_err();
        let window = if removed == Removed::Revert { window.unwrap_or_default() } else { None };
        self.apply_waivers();
        if let Some(platform) = platform {
            self.take_types_of(platform);
        }
        let edges = self.edges();
        if self.is_halted {
            return Err(Reported);
        }
        let was_sound = !self.output.has_failures;
        let order = self.order(&edges);
        let kept = order.map(|order| ordering::link(&mut self.output.drafts, &edges, &order));
        let mut among = kept.clone().unwrap_or_else(|| (0..edges.len()).collect());
        among.sort_unstable();
        for draft in &among {
            self.check_rules(*draft, platform, was_sound && kept.is_some());
        }
        if !self.output.has_gaps {
            self.report_conflicts(&among);
        }
        if was_sound {
            self.check_use(written, window.as_ref());
        }
        let imported = self.output.drafts.iter().filter_map(|draft| match &draft.resource.kind {
            Kind::Imported(imported) => Some(imported),
            _ => None,
        });
        let modules = self.inputs.modules.bundle(imported, self.session);

        let Output { mut parameters, drafts, has_failures, .. } = std::mem::take(&mut self.output);
        let (Some(version), Some(platform), Some(kept), false) = (version, platform, kept, has_failures)
        else {
            return Err(Reported);
        };
        let name = || written.name.clone();
        self.places.add(Site::Configuration { name: name() }, place);
        for (parameter, at) in &parameters {
            let site = Site::Parameter { configuration: name(), name: parameter.name.clone() };
            self.places.add(site, Locations { at: *at, properties: Vec::new() });
        }
        parameters.sort_by_key(|(_, at)| *at);
        let mut drafts: Vec<_> = drafts.into_iter().map(Some).collect();
        let mut resources = Vec::with_capacity(kept.len());
        for Draft { resource, place, .. } in kept.into_iter().filter_map(|draft| drafts[draft].take()) {
            let site = Site::Resource { configuration: name(), id: resource.id.clone(), property: None };
            self.places.add(site, place);
            resources.push(resource);
        }
        Ok(Configuration {
            name: name(),
            version: version.into(),
            platform,
            description: written.description.clone(),
            rows,
            removed,
            window,
            parameters: parameters.into_iter().map(|(parameter, _)| parameter).collect(),
            resources,
            modules,
            metaconfig,
        })
    }

    /// The platform is known last, and a type for both may have other rules and claims on each.
    fn take_types_of(&mut self, platform: Platform) {
        for Draft { resource, .. } in &mut self.output.drafts {
            if let Kind::Builtin(builtin) = &mut resource.kind {
                *builtin = dscc_resources::on(platform, builtin.name).unwrap_or(builtin);
            }
            if platform == Platform::Linux {
                directory::keep_executables(resource, |content| self.session.is_executable(content));
            }
        }
    }

    fn check_version(&mut self, version: &str, place: &Locations) {
        let is_number =
            |part: &str| part.bytes().all(|digit| digit.is_ascii_digit()) && part.parse::<i32>().is_ok();
        if version.split('.').count() != 3 || !version.split('.').all(is_number) {
            let message =
                format!("{:?} is not a version that Azure accepts", dscc_model::text::shorten(version, 40));
            let diagnostic = Diagnostic::new(Code::BadConfiguration, place.of(Some("version")), message);
            self.report(diagnostic.help("write three numbers, such as \"1.4.0\""));
        }
    }

    /// Unless `has_triggers`, an error elsewhere may have cost the resource its triggers.
    fn check_rules(&mut self, draft: usize, platform: Option<Platform>, has_triggers: bool) {
        let Draft { resource, occurrence, place, type_at, is_broken } = &self.output.drafts[draft];
        let mut found = Vec::new();
        let (code, problems) = match &resource.kind {
            _ if *is_broken => (Code::BrokenRule, Vec::new()),
            Kind::Imported(imported) => (Code::AgentCannotRun, imported.problems(&resource.properties)),
            _ => (Code::BrokenRule, resource.problems(&resource.properties)),
        };
        let may_lack_trigger = !has_triggers && self.output.occurrences[*occurrence].has_triggers;
        for problem in problems.into_iter().filter(|problem| problem.property.is_some() || !may_lack_trigger)
        {
            found.push(wording::problem(code, place.of(problem.property.as_deref()), problem));
        }

        let name = resource.kind.name();
        match (&resource.kind, platform) {
            (Kind::Imported(imported), Some(platform)) => match imported.refusal(platform) {
                Some(refusal) => found = vec![wording::problem(Code::AgentCannotRun, *type_at, refusal)],
                None if imported.may_ask_for_restart => {
                    self.session.report(wording::asks_for_restart(&format!("`{name}`"), *type_at));
                }
                None => {}
            },
            (Kind::Builtin(builtin), Some(platform)) if !builtin.platforms.contains(&platform) => {
                let message = format!(
                    "`{name}` is for {}, and this configuration is for {platform}",
                    text::join(builtin.platforms, " and ")
                );
                let help = "`dscc explain` lists the built-in types; there are also `import module` and your own `resource`";
                found = vec![Diagnostic::new(Code::AgentCannotRun, *type_at, message).help(help)];
            }
            (kind @ Kind::Script(_), Some(Platform::Windows)) if kind.runs_in_engine() => {
                let message = format!("`{name}` has bodies in a language that dscc runs only on Linux");
                let help = "on Windows, write them in `pwsh`";
                found = vec![Diagnostic::new(Code::AgentCannotRun, *type_at, message).help(help)];
            }
            (_, Some(platform)) => {
                let misfits = misfits(platform, resource, place);
                if !misfits.is_empty() {
                    found = misfits;
                }
            }
            _ => {}
        }
        if let Some(platform) = platform
            && found.is_empty()
            && let Some(message) = unreadable_on(platform, resource)
        {
            found.push(Diagnostic::new(Code::AgentCannotRun, place.at, message));
        }
        let component = self.output.occurrences[*occurrence].parent;
        for diagnostic in found {
            self.report_in(component, diagnostic);
        }
    }

    fn check_use(&mut self, written: &program::Configuration, window: Option<&Expr>) {
        if self.output.drafts.is_empty() {
            let diagnostic = Diagnostic::new(
                Code::BadConfiguration,
                written.at,
                format!("`{}` has no resources", written.name),
            );
            self.report(diagnostic.help("every machine would comply with it; add a resource"));
            return;
        }
        let mut unused: HashSet<&str> =
            self.output.parameters.iter().map(|(parameter, _)| &*parameter.name).collect();
        for expr in self.output.drafts.iter().flat_map(|draft| draft.resource.exprs()).chain(window) {
            expr.any(&mut |part| {
                if let Expr::Parameter(name) = part {
                    unused.remove(name.as_str());
                }
                unused.is_empty()
            });
        }
        let parameters =
            self.output.parameters.iter().filter(|(parameter, _)| unused.contains(&*parameter.name));
        let diagnostics = parameters.map(|(parameter, at)| {
            let message = format!("the policy parameter `{}` reaches no resource", parameter.name);
            Diagnostic::new(Code::UnusedPolicyParameter, *at, message)
                .help("setting it would change nothing; use it or remove it")
        });
        for diagnostic in diagnostics.collect::<Vec<_>>() {
            self.report(diagnostic);
        }
    }
}

/// The properties, triggers and paths that are the other platform's.
fn misfits(platform: Platform, resource: &Resource, place: &Locations) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if let Kind::Builtin(builtin) = resource.kind {
        // A default was not written, and null leaves a property out.
        let written =
            place.properties.iter().map(|(name, _)| &**name).filter(|name| resource.properties.has(name));
        for name in written.chain(resource.triggers.iter().map(|trigger| trigger.kind.property())) {
            if let Some(only) = builtin.only_platform_of(name).filter(|only| *only != platform) {
                let message = format!(
                    "`{name}` of `{}` is for {only}, and this configuration is for {platform}",
                    builtin.name
                );
                found.push(Diagnostic::new(Code::AgentCannotRun, place.of(Some(name)), message));
            }
        }
    }
    if let Some(problem) = resource.kind.foreign_path(&resource.properties, platform) {
        found.push(wording::problem(Code::BadValue, place.of(problem.property.as_deref()), problem));
    }
    found
}

/// Why a fact or secret that the resource uses cannot be read on this platform.
fn unreadable_on(platform: Platform, resource: &Resource) -> Option<String> {
    let mut found = None;
    for expr in resource.exprs() {
        expr.any(&mut |part| {
            if let Expr::Read(source, argument) = part {
                let known = argument.as_ref().and_then(|it| it.as_value()?.as_str());
                found = found.take().or_else(|| why_unreadable(platform, *source, known));
            }
            found.is_some()
        });
    }
    found
}

fn why_unreadable(platform: Platform, source: Source, argument: Option<&str>) -> Option<String> {
    let name = source.name();
    if !source.platforms().contains(&platform) {
        let platforms = text::join(source.platforms(), " and ");
        return Some(format!(
            "`{name}` can be read only on {platforms}, and this configuration is for {platform}"
        ));
    }
    if source.argument() != Some(Type::Path) {
        return None;
    }
    let why = paths::misfit(argument?, platform)?;
    Some(format!("`{name}` cannot read {}: {why}", argument?))
}
