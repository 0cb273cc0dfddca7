# shellcheck shell=bash
cargo fmt --manifest-path fuzz/Cargo.toml --check
