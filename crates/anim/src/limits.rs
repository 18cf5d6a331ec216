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
    /// Frames times joints in one bake, where other results count by their size. Default 50 million.
    pub baked_transforms: usize,
    /// Seconds from one frame of a BVH file to the next. Default 10.
    pub frame_seconds: usize,
    /// Memory of a crowd in Python or `kinerig bench`, in bytes. Default 2 GiB.
    pub crowd_bytes: usize,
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
            frame_seconds: 10,
            crowd_bytes: 2 << 30,
        }
    }
}

impl Limits {
    /// The field of this name. The error lists the names.
    #[doc(hidden)]
    pub fn by_name(&mut self, name: &str) -> Result<&mut usize, String> {
        let fields = [
            ("file_bytes", &mut self.file_bytes),
            ("rig_bytes", &mut self.rig_bytes),
            ("joints", &mut self.joints),
            ("operators", &mut self.operators),
            ("nesting", &mut self.nesting),
            ("attributes", &mut self.attributes),
            ("include_depth", &mut self.include_depth),
            ("expression_depth", &mut self.expression_depth),
            ("expression_size", &mut self.expression_size),
            ("rbf_keys", &mut self.rbf_keys),
            ("baked_transforms", &mut self.baked_transforms),
            ("frame_seconds", &mut self.frame_seconds),
            ("crowd_bytes", &mut self.crowd_bytes),
        ];
        let names = fields.each_ref().map(|(name, _)| *name);
        let found = fields.into_iter().find(|(known, _)| *known == name.replace('-', "_"));
        found.map(|(_, field)| field).ok_or_else(|| format!("the limits are {}", names.join(", ")))
    }
}

/// The error for exceeding the limit whose field in [`Limits`] is `name`.
pub fn exceeded(what: &str, name: &str, limit: usize) -> Diagnostic {
    let help =
        format!("if this is intended, pass `--limit {name}=N`, raise `Limits::{name}`, or call Python's `set_limit`");
    Diagnostic::error(format!("{what} exceeds the `{name}` limit of {limit}")).with_help(help)
}
