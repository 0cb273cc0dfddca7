//! The Azure resources and the manifest that a dscc project needs.
