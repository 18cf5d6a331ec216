//! What a host tells the runtime when it binds a rig.

use std::fmt;
use std::sync::Mutex;

use kinerig_anim::{Clip, CollectVec, Limits};

use crate::assets::{Assets, EmbeddedLibrary};
use crate::conventions::Conventions;
use crate::cooked::{Cooked, Section};
use crate::registry::Registry;
use crate::settings::Settings;

/// Options for `Rig::bind`.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct BindOptions<'a> {
    /// The source of the files that a rig names. Without it a rig can name only `kinerig:` paths. A cooked rig has its own.
    pub assets: Option<&'a dyn Assets>,
    /// The model's own clips, for its skeleton and in its conventions. A `<clip>` finds them by name.
    pub clips: &'a [Clip],
    /// The host's unit and axes.
    pub conventions: Conventions,
    /// The operators that the rig may use.
    pub registry: Registry,
    /// Bounds on the rig's size.
    pub limits: Limits,
    /// Expressions, such as `wrist.roll`, that become further outputs named by their own text.
    pub watch: Vec<String>,
    /// Keeps a copy of the rig's text, files and clips, which `Character::record` needs.
    pub recordable: bool,
    /// Keeps every value for `Character::readings`, and each operator's work apart for `Instance::costs`. The results
    /// have the same bits, but a frame is slower.
    pub inspectable: bool,
    #[doc(hidden)]
    pub library: Option<&'a dyn EmbeddedLibrary>,
    /// Gets the clips and the caches that binding makes.
    #[doc(hidden)]
    pub cooking: Option<&'a Mutex<Vec<Section>>>,
}

impl BindOptions<'_> {
    pub(crate) fn settings<'a>(&'a self, cooked: Option<&'a Cooked>) -> Settings<'a> {
        Settings {
            assets: cooked.map(|cooked| cooked as &dyn Assets).or(self.assets),
            library: cooked.map(|cooked| cooked as &dyn EmbeddedLibrary).or(self.library),
            cooked,
            made: self.cooking.or(cooked.map(Cooked::rebuilt)),
            clips: self.clips,
            conventions: self.conventions,
            operators: self.registry.descriptors().collect_vec(),
            limits: &self.limits,
            watch: &self.watch,
            inspectable: self.inspectable,
        }
    }
}

impl fmt::Debug for BindOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = f.debug_struct("BindOptions");
        options.field("conventions", &self.conventions).field("watch", &self.watch).finish_non_exhaustive()
    }
}
