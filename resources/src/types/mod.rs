//! One folder for each built-in type. A line here is all that registers one.

pub mod audit_rules;
pub mod block;
pub mod check;
pub mod command;
pub mod cron;
pub mod debconf;
pub mod directory;
pub mod file;
pub mod group;
pub mod kernel_module;
pub mod line;
pub mod link;
pub mod mount;
pub mod package;
pub mod package_repository;
pub mod pam;
pub mod permissions;
pub mod selinux;
pub mod service;
pub mod setting;
pub mod sshd_config;
pub mod sysctl;
pub mod user;
