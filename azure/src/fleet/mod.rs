//! The state of the fleet, and who may join it.
