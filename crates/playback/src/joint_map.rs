//! Where the joints and morphs of stored motion go on a host's skeleton.

use std::sync::Arc;

use kinerig_anim::{CollectVec, Transform};

use super::pose::PoseRows;

/// The place of a joint or a morph that the host lacks. It lies beyond any pose.
const NOWHERE: u32 = u32::MAX;

/// Lets stored motion play on a skeleton in another order, with other joints, or in other axes and units. A clone
/// shares its tables.
#[derive(Clone)]
pub struct JointMap(pub(crate) Arc<Tables>);

pub(crate) struct Tables {
    /// For each stored joint and each stored morph, the host's.
    pub joints: Vec<u32>,
    pub morphs: Vec<u32>,
    /// For each float of the host's transforms, the stored float of the same channel that gives it, and the factor on
    /// that. `None` if they are the same.
    pub floats: Option<[(usize, f32); 10]>,
    /// The host's rest pose, which every channel without a track takes.
    pub rest: Arc<PoseRows>,
    pub host_morphs: usize,
}

impl JointMap {
    /// The map from a skeleton to itself. The rotations of `rest` must have unit length.
    pub fn identity(rest: &[Transform], morphs: usize) -> Self {
        Self(Arc::new(Tables {
            joints: (0..rest.len() as u32).collect_vec(),
            morphs: (0..morphs as u32).collect_vec(),
            floats: None,
            rest: Arc::new(PoseRows::new(rest, 0)),
            host_morphs: morphs,
        }))
    }

    /// `joints` and `morphs` have the host's index for each stored one. `floats` has, for each float of the host's
    /// transforms, the stored float that gives it and the factor on that. `host` is the host's identity map.
    pub fn new(joints: &[Option<usize>], morphs: &[Option<usize>], floats: [(usize, f32); 10], host: &Self) -> Self {
        let places = |indices: &[Option<usize>], places: &[u32]| {
            let place = |index: &Option<usize>| index.and_then(|index| places.get(index)).copied().unwrap_or(NOWHERE);
            indices.iter().map(place).collect_vec()
        };
        let is_same = floats.into_iter().enumerate().all(|(float, source)| source == (float, 1.0));
        Self(Arc::new(Tables {
            joints: places(joints, &host.0.joints),
            morphs: places(morphs, &host.0.morphs),
            floats: (!is_same).then_some(floats),
            rest: Arc::clone(&host.0.rest),
            host_morphs: host.0.host_morphs,
        }))
    }

    /// The host's index of a stored joint.
    pub fn host_joint(&self, stored: usize) -> Option<usize> {
        self.0.joints.get(stored).filter(|&&joint| joint != NOWHERE).map(|&joint| joint as usize)
    }

    /// The `floats` of a conversion that exchanges, negates and scales axes.
    pub fn floats_of(convert: &dyn Fn(&Transform) -> Transform) -> [(usize, f32); 10] {
        let mut floats = std::array::from_fn(|float| (float, 1.0));
        for source in 0..10 {
            let image = convert(&Transform(std::array::from_fn(|float| f32::from(float == source)))).0;
            if let Some(target) = image.iter().position(|&factor| factor != 0.0) {
                floats[target] = (source, image[target]);
            }
        }
        floats
    }
}
