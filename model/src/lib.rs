//! Types, values, configurations and the expression evaluator of dscc.
