//! Bounds on what a file may ask for.

use crate::diagnostic::Diagnostic;

/// Bounds that keep a damaged file from exhausting time or memory. Each default sits well above real use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Size of a model or clip file, and of the data it decodes to, in bytes. Default 1 GiB.
    pub file_bytes: usize,
    /// Size of a rig or expression file, and of a rig once its templates are expanded, in bytes. Default 64 MiB.
    pub rig_bytes: usize,
    /// Joints in a skeleton, added ones included. Default 65,536.
    pub joints: usize,
    /// Operators in a rig once its templates are expanded. Default 100,000.
    pub operators: usize,
    /// Nesting of XML elements, of templates and of a BVH hierarchy's braces. Default 256.
    pub nesting: usize,
    /// Attributes of one XML element. Default 1,024.
    pub attributes: usize,
    /// Nesting of includes. Default 32.
    pub include_depth: usize,
    /// Nesting of brackets and pending operators in an expression. Default 256.
    pub expression_depth: usize,
    /// Operations in one expression once its functions are inlined. Default 65,536.
    pub expression_size: usize,
    /// Keys in one RBF. Default 2,048.
    pub rbf_keys: usize,
    /// Frames times joints in one bake. Default 50 million.
    pub baked_transforms: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 1 << 30,
            rig_bytes: 64 << 20,
            joints: 65_536,
            operators: 100_000,
            nesting: 256,
            attributes: 1_024,
            include_depth: 32,
            expression_depth: 256,
            expression_size: 65_536,
            rbf_keys: 2_048,
            baked_transforms: 50_000_000,
        }
    }
}

/// The error for exceeding the limit whose field in [`Limits`] is `name`.
pub fn exceeded(what: &str, name: &str, limit: usize) -> Diagnostic {
    Diagnostic::error(format!("{what} exceeds the `{name}` limit of {limit}"))
        .with_help(format!("if this is intended, raise `Limits::{name}`, or pass `--limit {name}=N` to the command"))
}
