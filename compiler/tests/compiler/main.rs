//! The compiler, from source text to a project or its diagnostics.

mod audit_only;
mod components;
mod controls;
mod data;
mod deployment;
mod expressions;
mod files;
mod functions;
mod generated;
mod index;
mod late;
mod libraries;
mod limits;
mod messages;
mod modules;
mod namesakes;
mod ordering;
mod parameters;
mod registry;
mod resource_types;
mod support;
mod templates;
mod types;
mod waivers;
mod windows;
mod windows_types;
