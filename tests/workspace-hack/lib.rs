//! Has no code. Its `Cargo.toml` gives every package of the workspace the same features of their dependencies.
