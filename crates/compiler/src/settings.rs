//! What expanding and binding need of the host's options.

use std::sync::Mutex;

use kinerig_anim::{Clip, Limits};
use kinerig_runtime::Descriptor;

use crate::assets::{Assets, EmbeddedLibrary, embedded_file};
use crate::conventions::Conventions;
use crate::cooked::{Cooked, Section};
use crate::structure;

/// The fields of `BindOptions`, with descriptors in place of the registry. An operator's function takes the binder's
/// types, so the binder cannot depend on the registry that holds those functions.
pub(crate) struct Settings<'a> {
    pub assets: Option<&'a dyn Assets>,
    pub library: Option<&'a dyn EmbeddedLibrary>,
    /// The file that the document came from, if it is cooked. It is then `assets` and `library` too.
    pub cooked: Option<&'a Cooked>,
    /// Where to keep the sections that binding makes, if the rig is cooked or being cooked.
    pub made: Option<&'a Mutex<Vec<Section>>>,
    pub clips: &'a [Clip],
    pub conventions: Conventions,
    /// In the registry's order.
    pub operators: Vec<&'static Descriptor>,
    pub limits: &'a Limits,
    pub watch: &'a [String],
    pub inspectable: bool,
}

impl<'a> Settings<'a> {
    /// The index in the registry of the operator whose element has this name.
    pub fn operator(&self, name: &str) -> Option<usize> {
        // A build for size calls a function for each comparison of text.
        self.operators.iter().position(|descriptor| descriptor.name.len() == name.len() && descriptor.name == name)
    }

    /// The descriptor of an operator or a structural element.
    pub fn describe(&self, name: &str) -> Option<&'static Descriptor> {
        self.operator(name).map(|index| self.operators[index]).or_else(|| structure::find(name))
    }

    /// The text of a `kinerig:` file.
    pub fn embedded(&self, path: &str) -> Option<&'a str> {
        embedded_file(self.library, path)
    }
}
