//! The features that motion matching compares poses by.

use kinerig_anim::CollectVec;
use kinerig_math::{Affine, Real, V3};
use serde::{Deserialize, Serialize};

use super::validation::{ValidationResult, are_finite, require};
use crate::RootMotionDelta;

/// The most features that a pose can have.
pub const MAX_COLUMNS: usize = 256;

/// What a channel measures. Each is in the axes of the root at the current pose.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Quantity {
    TrajectoryPosition,
    TrajectoryVelocity,
    TrajectoryFacing,
    Position,
    Velocity,
    Acceleration,
    /// The joint's x and y axes.
    Rotation,
    AngularVelocity,
    /// One axis of the joint.
    Heading,
    /// Where the joint is in its swing back and forth, as a point on a circle that shrinks when it hardly swings.
    Phase,
}

impl Quantity {
    pub const ALL: [Self; 10] = {
        use Quantity::*;
        [
            TrajectoryPosition,
            TrajectoryVelocity,
            TrajectoryFacing,
            Position,
            Velocity,
            Acceleration,
            Rotation,
            AngularVelocity,
            Heading,
            Phase,
        ]
    };

    pub fn components(self) -> &'static [&'static str] {
        match self {
            Self::Rotation => &["xx", "xy", "xz", "yx", "yy", "yz"],
            Self::Phase => &["sin", "cos"],
            _ if self.is_trajectory() => &["x", "z"],
            _ => &["x", "y", "z"],
        }
    }

    pub fn is_trajectory(self) -> bool {
        matches!(self, Self::TrajectoryPosition | Self::TrajectoryVelocity | Self::TrajectoryFacing)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Channel {
    pub name: String,
    pub quantity: Quantity,
    /// Unused by a trajectory.
    pub joint: usize,
    /// Of a heading, in the joint's axes.
    pub axis: [f32; 3],
    /// Seconds from now; or for a trajectory that goes `by_distance`, metres along it.
    pub offsets: Vec<f32>,
    pub by_distance: bool,
}

impl Channel {
    pub fn width(&self) -> usize {
        self.offsets.len() * self.quantity.components().len()
    }

    /// Fills a trajectory's columns. `root_at` gives the move from now to a time.
    pub fn measure_trajectory(&self, root_at: &dyn Fn(f32) -> RootMotionDelta, columns: &mut [f32]) {
        const VELOCITY_STEP: f32 = 1.0 / 30.0;
        for (&offset, column) in self.offsets.iter().zip(columns.as_chunks_mut().0) {
            let time = if self.by_distance { time_at_distance(root_at, offset) } else { offset };
            let V3 { x, z, .. } = match self.quantity {
                Quantity::TrajectoryPosition => root_at(time).chord(),
                Quantity::TrajectoryVelocity => {
                    (root_at(time + VELOCITY_STEP).chord() - root_at(time - VELOCITY_STEP).chord())
                        * (0.5 / VELOCITY_STEP)
                }
                _ => {
                    let (sine, cosine) = Real::sin_cos(root_at(time).yaw);
                    V3::new(sine, 0.0, cosine)
                }
            };
            *column = [x, z];
        }
    }

    /// Fills one sample's columns of any bone channel but a phase, from the joint's matrix at three times `dt` apart.
    pub fn measure_bone(&self, [before, now, after]: [Affine<f32>; 3], dt: f32, columns: &mut [f32]) {
        let value = match self.quantity {
            Quantity::Velocity => (after.origin - before.origin) * (0.5 / dt),
            Quantity::Acceleration => (after.origin + before.origin - now.origin * 2.0) * (1.0 / (dt * dt)),
            Quantity::AngularVelocity => {
                let sine = (before.x.cross(after.x) + before.y.cross(after.y) + before.z.cross(after.z)) * 0.5;
                let cosine = (before.x.dot(after.x) + before.y.dot(after.y) + before.z.dot(after.z) - 1.0) * 0.5;
                sine.normalized_or(V3::ZERO) * (Real::atan2(sine.length(), cosine) * 0.5 / dt)
            }
            Quantity::Heading => now.vector(V3::from_array(self.axis)),
            Quantity::Rotation => {
                columns[3..6].copy_from_slice(&now.y.to_array());
                now.x
            }
            _ => now.origin,
        };
        columns[..3].copy_from_slice(&value.to_array());
    }
}

/// The time at which the root has travelled `distance`, forwards or back; or three seconds if it never gets that far.
fn time_at_distance(root_at: &dyn Fn(f32) -> RootMotionDelta, distance: f32) -> f32 {
    const STEPS: usize = 30;
    let step = 0.1f32.copysign(distance);
    let mut remaining = distance.abs();
    let mut from = V3::ZERO;
    for index in 0..STEPS {
        let to = root_at(step * (index + 1) as f32).chord();
        let length = (to - from).length();
        if length >= remaining {
            return step * (index as f32 + remaining / length.max(1e-9));
        }
        remaining -= length;
        from = to;
    }
    step * STEPS as f32
}

/// A feature is a measured value, less its column's mean, times its column's scale.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    pub channels: Vec<Channel>,
    pub means: Vec<f32>,
    pub scales: Vec<f32>,
}

impl Schema {
    pub fn width(&self) -> usize {
        self.means.len()
    }

    /// Each channel with its columns.
    pub fn spans(&self) -> impl Iterator<Item = (&Channel, std::ops::Range<usize>)> {
        self.channels.iter().scan(0, |end, channel| {
            *end += channel.width();
            Some((channel, *end - channel.width()..*end))
        })
    }

    /// A name for each column, such as `path +0.33s z`.
    pub fn labels(&self) -> Vec<String> {
        let of_channel = |channel: &Channel| -> Vec<String> {
            let name = &channel.name;
            let unit = if channel.by_distance { "m" } else { "s" };
            let sample =
                |offset: f32| if channel.offsets == [0.0] { String::new() } else { format!(" {offset:+.2}{unit}") };
            let parts = channel.quantity.components();
            channel
                .offsets
                .iter()
                .flat_map(|&at| parts.iter().map(move |part| format!("{name}{} {part}", sample(at))))
                .collect_vec()
        };
        self.channels.iter().flat_map(of_channel).collect_vec()
    }

    /// Turns measured values into features, which are then finite and bounded.
    pub fn normalize(&self, values: &mut [f32]) {
        for ((value, mean), scale) in values.iter_mut().zip(&self.means).zip(&self.scales) {
            let feature = (*value - mean) * scale;
            *value = if feature.is_nan() { 0.0 } else { feature.clamp(-1e6, 1e6) };
        }
    }

    /// The measured value of a feature.
    pub fn denormalize(&self, column: usize, feature: f32) -> f32 {
        self.means[column] + feature * self.scales[column].reciprocal_or(0.0)
    }

    /// How many seconds of history the trajectory channels need.
    pub fn history_seconds(&self) -> f32 {
        let history = |channel: &Channel| {
            let earliest = channel.offsets.iter().fold(f32::MAX, |a, &b| a.min(b));
            let margin = 0.04 * f32::from(channel.quantity == Quantity::TrajectoryVelocity);
            if channel.by_distance && earliest < 0.0 { 3.0 } else { margin - earliest }
        };
        self.channels.iter().filter(|channel| channel.quantity.is_trajectory()).map(history).fold(0.0, f32::max)
    }

    pub(super) fn check(&self, joints: usize) -> ValidationResult {
        let width: usize = self.channels.iter().map(Channel::width).sum();
        let is_valid =
            |c: &Channel| c.joint < joints && !c.offsets.is_empty() && are_finite(c.offsets.iter().chain(&c.axis));
        require(
            (1..=MAX_COLUMNS).contains(&width) && [self.means.len(), self.scales.len()] == [width; 2],
            "it has too few or too many features",
        )?;
        require(
            self.channels.iter().all(is_valid) && are_finite(self.means.iter().chain(&self.scales)),
            "a channel is faulty",
        )
    }
}
