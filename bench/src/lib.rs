//! Times dscc beside its peers.
