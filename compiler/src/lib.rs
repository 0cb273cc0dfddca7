//! The dscc compiler: names, types, value stages and conflicts.
