//! Bounds on evaluation, set far above real use so that a mistake is refused before it exhausts the machine.

/// The most bytes in one computed string.
pub const STRING_BYTES: usize = 64 << 20;

/// The most items in one computed list or map.
pub const ITEMS: usize = 1_000_000;

/// The most steps that one expression may take.
pub const STEPS: usize = 10_000_000;

/// The most bytes in one pattern.
pub const PATTERN_BYTES: usize = 16 << 10;
