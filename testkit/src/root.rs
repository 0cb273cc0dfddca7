//! Throwaway roots for tests that change a system.
