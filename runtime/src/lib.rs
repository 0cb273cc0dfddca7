//! The Get/Test/Set run loop, facts and providers of dscc.
