//! Options for generating helpers.

use std::path::PathBuf;

use kinerig_anim::Clip;
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Document;
use kinerig_formats::LoadOptions;

/// Where the shapes to reach come from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Examples {
    /// A CSV file with the columns `clip`, `time` and `sculpt`.
    Sculpts(PathBuf),
    /// Dual-quaternion skinning with the model's own weights.
    DualQuaternion,
    /// Delta Mush on the model's own skinning.
    DeltaMush,
}

/// How [`generate_helpers`](crate::generate_helpers) runs.
#[derive(Clone)]
#[non_exhaustive]
pub struct HelperOptions<'a> {
    /// The most helpers to add, up to 1,024. Default 16.
    pub count: usize,
    /// A rig to start from, whose joints get weights too. Default none.
    pub rig: Option<&'a Document>,
    /// How that is bound. Its unit is taken from the model.
    pub bind: BindOptions<'a>,
    /// How sculpts are read.
    pub load: LoadOptions,
    /// Half the number of rounds in which weights and helpers are refined. Default 10.
    pub rounds: usize,
    /// The most bones on one vertex, up to 8. Default 4.
    pub influences: usize,
    /// The most keys of one helper; it has at least four for one driver, and seven for two. Default 16.
    pub keys: usize,
    /// How much it counts that weights change smoothly, from 0 to 10. Default 0.05.
    pub smoothing: f32,
    /// Whether helpers may scale. Default true.
    pub scales: bool,
    /// Whether helpers only turn. Default false.
    pub rotation_only: bool,
    /// No more helpers are added once they leave this RMS error, in metres. Default 0.
    pub stop_at: f64,
    /// Joints whose weights stay. Default none.
    pub locked_bones: Vec<String>,
    /// Vertices whose weights stay, counted from 0 through the skinned meshes in turn. Default none.
    pub locked_vertices: Vec<usize>,
    /// Only vertices that these joints or their descendants hold may change. Default none, which allows all.
    pub region: Vec<String>,
    /// How many training poses a deformer's examples have. Default 400.
    pub poses: usize,
    /// Further motion to fit a deformer on, for the model's skeleton. Default none.
    pub clips: &'a [Clip],
    /// The clips that are only tested on. Default for a deformer every third of the model's own, unless it is among
    /// `clips`, and none for sculpts.
    pub held_out_clips: Option<Vec<String>>,
    /// The random seed. Default 0.
    pub seed: u64,
    /// The most threads to use. The result does not depend on it. Default 1.
    pub threads: usize,
    /// Called with the fraction of the work that is done.
    pub progress: &'a dyn Fn(f32),
}

impl Default for HelperOptions<'_> {
    fn default() -> Self {
        Self {
            count: 16,
            rig: None,
            bind: BindOptions::default(),
            load: LoadOptions::default(),
            rounds: 10,
            influences: 4,
            keys: 16,
            smoothing: 0.05,
            scales: true,
            rotation_only: false,
            stop_at: 0.0,
            locked_bones: Vec::new(),
            locked_vertices: Vec::new(),
            region: Vec::new(),
            poses: 400,
            clips: &[],
            held_out_clips: None,
            seed: 0,
            threads: 1,
            progress: &|_| {},
        }
    }
}
