# shellcheck shell=bash
cargo fmt --manifest-path testing/fuzz/Cargo.toml --check
