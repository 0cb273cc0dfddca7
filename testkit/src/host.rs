//! A stand-in for the agent, in real PowerShell.
