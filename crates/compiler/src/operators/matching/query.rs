//! Builds the feature vector that a search looks for.

use kinerig_anim::MapEach;
use kinerig_math::{Affine, V3};
use kinerig_playback::matching::{Quantity, Schema};
use kinerig_playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta};
use kinerig_solve::inertialization::VELOCITY_DT;

/// A pose, that pose a [`VELOCITY_DT`] earlier, and its root's velocity.
pub(super) type MeasuredPose = ([PoseRows; 2], RootMotionDelta);

pub(super) struct QueryInput<'a> {
    /// The root's motion from now to a time in the future or the past.
    pub root_at: &'a dyn Fn(f32) -> RootMotionDelta,
    /// The blended pose, if it was measured, and the playing pose alone, if the query uses their difference.
    pub blended: Option<&'a MeasuredPose>,
    pub playing: Option<&'a MeasuredPose>,
    pub axes: CharacterAxes,
    /// Whether nothing is playing yet.
    pub is_start: bool,
}

impl QueryInput<'_> {
    /// A joint a moment ago, now, and a moment ahead, in metres and in the root's present axes.
    fn joint_history(&self, chain: &Chain, ([now, earlier], velocity): &MeasuredPose) -> [Affine<f32>; 3] {
        let measure = |pose: &PoseRows, root: RootMotionDelta| {
            let placed = chain.model_transform(pose);
            let axes = &self.axes;
            let turn = CharacterAxes::CANONICAL.turn(root.yaw);
            let axis = |axis| turn.rotate(axes.measure(placed.rotation.rotate(axes.vector(V3::axis(axis)))));
            Affine {
                x: axis(0),
                y: axis(1),
                z: axis(2),
                origin: root.chord() + turn.rotate(axes.measure(placed.matrix.origin)),
            }
        };
        let before = measure(earlier, *velocity * -VELOCITY_DT);
        let present = measure(now, RootMotionDelta::ZERO);
        [
            before,
            present,
            Affine {
                x: before.x.mix(present.x, 2.0),
                y: before.y.mix(present.y, 2.0),
                z: before.z.mix(present.z, 2.0),
                origin: before.origin.mix(present.origin, 2.0),
            },
        ]
    }

    /// Writes the query's features. `playing` gives a column's measured value in the playing pose, if that has it;
    /// `fallback` holds the features to fall back on.
    pub fn fill(
        &self,
        schema: &Schema,
        bones: &[Option<Chain>],
        playing: &dyn Fn(usize) -> Option<f32>,
        fallback: &[f32],
        query: &mut [f32],
    ) {
        for ((channel, columns), bone) in schema.spans().zip(bones) {
            let Some(bone) = bone else {
                channel.measure_trajectory(self.root_at, &mut query[columns]);
                continue;
            };
            let width = channel.quantity.components().len();
            for (&offset, first) in channel.offsets.iter().zip(columns.step_by(width)) {
                let is_measurable =
                    offset == 0.0 && !matches!(channel.quantity, Quantity::Acceleration | Quantity::Phase);
                let [blended, unblended] = [self.blended, self.playing].map_each(|posed| {
                    let posed = posed.filter(|_| is_measurable)?;
                    let mut values = [0.0; 6];
                    channel.measure_bone(self.joint_history(bone, posed), VELOCITY_DT, &mut values);
                    Some(values)
                });
                for (part, column) in (first..first + width).enumerate() {
                    query[column] = match (playing(column), blended, unblended) {
                        (Some(value), Some(blended), Some(unblended)) => value + (blended[part] - unblended[part]),
                        (Some(value), ..) => value,
                        (None, Some(blended), _) => blended[part],
                        (None, None, _) => schema.denormalize(column, fallback[column]),
                    };
                }
            }
        }
        schema.normalize(query);
    }
}
