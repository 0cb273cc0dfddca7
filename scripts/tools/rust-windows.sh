# shellcheck shell=bash
# Windows' standard library for the installed compiler, without a second compiler.
from_conda rust-windows --no-deps "rust-std-x86_64-pc-windows-msvc=$(rustc --version | cut -d' ' -f2)"
