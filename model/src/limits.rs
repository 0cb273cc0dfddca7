//! Bounds on evaluation, set far above real use so that a mistake is refused before it exhausts the machine.

/// The most bytes in one computed string.
pub const STRING_BYTES: usize = 64 << 20;

/// The most items in one computed list or map, counting those of the lists and maps inside it.
pub const ITEMS: usize = 1_000_000;

/// The most bytes in all the strings of one computed list or map.
pub const VALUE_BYTES: usize = 128 << 20;

/// How deep values, types and late expressions nest. At this depth their JSON can still be read back.
pub const DEPTH: usize = 32;

/// The most steps that one evaluator takes. Making or reading a large value counts as many.
pub const STEPS: usize = 20_000_000;

/// The most items of one resource in late `for` loops.
pub const LOOP_ITEMS: usize = 200_000;

/// The most bytes in a path, which is Linux's own limit.
pub const PATH_BYTES: usize = 4095;

/// The most bytes in one pattern.
pub const PATTERN_BYTES: usize = 16 << 10;

/// A pattern of up to this many parts may search a file of any size. A larger one is held to [`PATTERN_WORK`].
pub const ORDINARY_PATTERN_PARTS: usize = 500;

/// The most work in finding every match of a pattern: its parts, times the bytes that each search may read.
pub const PATTERN_WORK: usize = 500_000_000;
