//! The grammar, syntax tree and formatter of the dscc language.
