//! What a search asks for.

use kinerig_anim::matching::{Quantity, Schema};
use kinerig_anim::playback::{Chain, CharacterAxes, PoseRows, RootMotionDelta};
use kinerig_math::{Affine, V3};
use kinerig_solve::inertialization::MOMENT;

/// A pose, that pose a [`MOMENT`] earlier, and its root's velocity.
pub(super) type Posed = ([PoseRows; 2], RootMotionDelta);

pub(super) struct QueryInput<'a> {
    /// The move from now to a time, ahead or behind.
    pub root_at: &'a dyn Fn(f32) -> RootMotionDelta,
    /// What shows, if it was measured, and the playing pose alone, if the query is to go by their difference.
    pub shown: Option<&'a Posed>,
    pub playing: Option<&'a Posed>,
    pub axes: CharacterAxes,
    /// Whether nothing is playing yet.
    pub is_start: bool,
}

impl QueryInput<'_> {
    /// A joint a moment ago, now, and a moment ahead, in metres and in the root's present axes.
    fn follow(&self, chain: &Chain, ([now, earlier], velocity): &Posed) -> [Affine<f32>; 3] {
        let measure = |pose: &PoseRows, root: RootMotionDelta| {
            let placed = chain.place(pose);
            let axes = &self.axes;
            let turn = CharacterAxes::OWN.turn(root.yaw);
            let axis = |axis| turn.rotate(axes.measure(placed.rotation.rotate(axes.vector(V3::axis(axis)))));
            Affine {
                x: axis(0),
                y: axis(1),
                z: axis(2),
                origin: root.chord() + turn.rotate(axes.measure(placed.matrix.origin)),
            }
        };
        let b = measure(earlier, *velocity * -MOMENT);
        let n = measure(now, RootMotionDelta::ZERO);
        [
            b,
            n,
            Affine {
                x: b.x.mix(n.x, 2.0),
                y: b.y.mix(n.y, 2.0),
                z: b.z.mix(n.z, 2.0),
                origin: b.origin.mix(n.origin, 2.0),
            },
        ]
    }

    /// Writes the query's features. `playing` gives a column's measured value in the playing pose, if that has it;
    /// `still` holds the features to fall back on.
    pub fn fill(
        &self,
        schema: &Schema,
        bones: &[Option<Chain>],
        playing: &dyn Fn(usize) -> Option<f32>,
        still: &[f32],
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
                let [shown, alone] = [self.shown, self.playing].map(|posed| {
                    let posed = posed.filter(|_| is_measurable)?;
                    let mut values = [0.0; 6];
                    channel.measure_bone(self.follow(bone, posed), MOMENT, &mut values);
                    Some(values)
                });
                for (part, column) in (first..first + width).enumerate() {
                    query[column] = match (playing(column), shown, alone) {
                        (Some(value), Some(shown), Some(alone)) => value + (shown[part] - alone[part]),
                        (Some(value), ..) => value,
                        (None, Some(shown), _) => shown[part],
                        (None, None, _) => schema.measured(column, still[column]),
                    };
                }
            }
        }
        schema.normalize(query);
    }
}
