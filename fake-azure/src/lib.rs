//! A stateful stand-in for Azure, on loopback, for tests and benchmarks.
