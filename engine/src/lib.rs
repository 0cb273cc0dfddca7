//! The static program that runs a dscc package under Azure's agent.
