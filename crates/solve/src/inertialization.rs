//! Inertialization: at a change of animation, the old pose's offset from the new one is measured once and then decays.

use kinerig_math::{Lane, Prefetch, Q, Real, V3, WIDTH, WideRow, wide};
use kinerig_playback::pose::Joints;
use kinerig_playback::{PoseRows, pose};

/// The seconds between the two poses from which a velocity is taken.
pub const VELOCITY_DT: f32 = 1.0 / 120.0;
/// The product of stiffness and time at which a spring released at rest has a hundredth of its offset left.
const SETTLED: f32 = 6.638_352;

/// How an offset goes to zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decay {
    /// Whether the decay is a critically damped spring, which keeps the offset's whole velocity. Otherwise it is
    /// Bollo's quintic (GDC 2018), which never overshoots.
    pub is_spring: bool,
    /// In seconds, above 0. The quintic has ended by then, and the spring is down to a hundredth.
    pub duration: f32,
}

impl Decay {
    /// The time after which nothing is left.
    pub fn end(self) -> f32 {
        if self.is_spring { 2.5 * self.duration } else { self.duration }
    }

    /// What is left at `time` of an offset of 1 that started at rest, and the integral of that since time 0.
    pub fn remaining(self, time: f64) -> (f64, f64) {
        let duration = f64::from(self.duration);
        let time = time.min(self.end().into());
        if self.is_spring {
            let rate = f64::from(SETTLED) / duration;
            let falloff = libm::exp(-rate * time);
            return ((1.0 + rate * time) * falloff, (2.0 - (2.0 + rate * time) * falloff) / rate);
        }
        let s = time / duration;
        (1.0 - s * s * s * (10.0 + s * (6.0 * s - 15.0)), time * (1.0 - s * s * s * (2.5 + s * (s - 3.0))))
    }
}

/// The offsets of sixteen translations, rotations, scales or scalars. Rows 0 to 2 are the offset; then come its
/// velocity for a spring, or for a quintic two coefficients and the inverse of its duration.
type Group = [[f32; WIDTH]; 6];

/// The floats that hold the offsets of a pose: a flag for each group that has any, and then the groups.
pub fn offset_floats(blocks: usize, scalar_rows: usize) -> usize {
    (3 * blocks + scalar_rows) * (1 + size_of::<Group>() / 4)
}

/// Starts to fetch the groups that [`apply`] will read. In a crowd they have left the cache since the last frame.
pub fn prefetch(offsets: &[f32]) {
    let (flags, groups) = offsets.split_at(offsets.len() / offset_floats(0, 1));
    let groups = flags.iter().zip(bytemuck::cast_slice::<_, Group>(groups));
    groups.filter(|(flag, _)| **flag != 0.0).for_each(|(_, group)| Prefetch::now(group));
}

#[inline(always)]
fn row<L: Lane<Row = WideRow>>(floats: &[f32; WIDTH]) -> L {
    L::load(&bytemuck::cast(*floats))
}

#[inline(always)]
fn scalar_as_vector<L: Lane<Row = WideRow>>(row: &WideRow) -> V3<L> {
    V3::new(L::load(row), L::splat(0.0), L::splat(0.0))
}

/// The rotation vector of `q` taken on the side of `near`, so that it is continuous through a half turn.
#[inline(always)]
fn logarithm<L: Lane>(q: Q<L>, near: Q<L>) -> V3<L> {
    let q = q.scaled(L::splat(1.0).times_sign_of(q.dot(near)));
    let sine = q.vector().length().max(L::splat(1e-12));
    q.vector() * (L::atan2(sine, q.w) * 2.0 / sine)
}

#[inline(always)]
fn exponential<L: Lane>(v: V3<L>) -> Q<L> {
    // Up to a half turn the series in the squared half angle is exact, and needs no root or division.
    let z = v.dot(v) * 0.25;
    if !L::all(z.below(2.5)) {
        return Q::from_expmap(v);
    }
    // Below 2⁻²⁵ the terms are lost in rounding anyway, and the powers would be denormal, which is slow.
    let z = z.max(L::splat(1.0 / 33_554_432.0));
    let square = z * z;
    let high = z * z * (z * z);
    let sinc = (z * (-1.0 / 12.0) + 0.5) + square * (z * (-1.0 / 10_080.0) + 1.0 / 240.0);
    let cosine = (z * -0.5 + 1.0) + square * (z * (-1.0 / 720.0) + 1.0 / 24.0);
    Q::new(
        v * (sinc + high * (z * (-1.0 / 79_833_600.0) + 1.0 / 725_760.0)),
        cosine + high * (z * (-1.0 / 3_628_800.0) + 1.0 / 40_320.0),
    )
}

/// Stores a group's offset and how it decays. `earlier` is the offset with the old pose taken [`VELOCITY_DT`] earlier, and
/// `later` that with the new pose taken as much later.
#[inline(always)]
fn store_offset<L: Lane<Row = WideRow>>(
    [x, earlier, later]: [V3<L>; 3],
    decay: Decay,
    speed: L,
    flag: &mut f32,
    group: &mut Group,
) {
    let v = (later - earlier) * (L::splat(1.0 / VELOCITY_DT) / speed);
    let zero = L::splat(0.0);
    let squared = x.dot(x);
    let mut size = squared;
    let coefficients = if decay.is_spring {
        size = size + v.dot(v) * (VELOCITY_DT * VELOCITY_DT);
        v
    } else {
        // With u = v0·T / x0 the quintic is x0·(1 − s)³·(1 + c1·s + c2·s²), where s = t / T.
        let closing = (v.dot(x) / squared.max(L::splat(1e-30))).min(zero);
        let inverse = L::splat(1.0 / decay.duration).max(closing * -0.2);
        let u = closing / inverse;
        V3::new(u + 3.0, (u * -4.0 - 10.0).max(zero) + u * 3.0 + 6.0, inverse)
    };
    let is_usable = size.above(1e-14) & (size + coefficients.x + coefficients.y + coefficients.z).is_finite();
    *flag = f32::from(L::mask_bits(is_usable) != 0);
    for (to, value) in group.iter_mut().zip([x.x, x.y, x.z, coefficients.x, coefficients.y, coefficients.z]) {
        *to = bytemuck::cast(L::select(is_usable, value, zero).to_row());
    }
}

/// What a group's offset is at `time`. `spring` holds the factors on a spring's first offset and velocity.
#[inline(always)]
fn offset_at<L: Lane<Row = WideRow>>(group: &Group, time: L, spring: Option<[L; 2]>) -> V3<L> {
    let x = V3::<L>::new(row(&group[0]), row(&group[1]), row(&group[2]));
    let coefficients = V3::<L>::new(row(&group[3]), row(&group[4]), row(&group[5]));
    if let Some([of_offset, of_velocity]) = spring {
        return x * of_offset + coefficients * of_velocity;
    }
    let s = (coefficients.z * time).clamp(L::splat(-0.25), L::splat(1.0));
    let left = L::splat(1.0) - s;
    x * (left * left * left * ((coefficients.y * s + coefficients.x) * s + 1.0))
}

/// The factors on a spring's first offset and velocity.
#[inline(always)]
fn spring_factors<R: Real>(decay: Decay, time: R) -> [R; 2] {
    let rate = SETTLED / decay.duration;
    let time = time.max(R::splat(-0.25 * decay.duration));
    let falloff = (time * -rate).exp();
    [(time * rate + 1.0) * falloff, time * falloff]
}

/// How much faster than usual time passes for each joint of a block.
#[inline(always)]
fn speed<L: Lane<Row = WideRow>>(profile: &[WideRow], block: usize) -> L {
    if block < profile.len() { L::load(&profile[block]) } else { L::splat(1.0) }
}

wide! {
    /// Measures the offsets. `old` is the outgoing pose and that pose [`VELOCITY_DT`] earlier; `new` is the incoming pose
    /// and that pose as much later. A blend `profile`, unless it is empty, speeds up each joint's decay.
    pub fn capture(offsets: &'a mut [f32], old: &'a [PoseRows; 2], new: &'a [PoseRows; 2], decay: Decay, profile: &'a [WideRow]) {
        let [old, earlier] = old.each_ref().map(PoseRows::parts);
        let [new, later] = new.each_ref().map(PoseRows::parts);
        let (flags, groups) = offsets.split_at_mut(3 * old.0.len() + old.1.len());
        let groups: &mut [Group] = bytemuck::cast_slice_mut(groups);
        for block in 0..old.0.len() {
            let a = Joints::<L>::load(&old.0[block]);
            let a0 = Joints::<L>::load(&earlier.0[block]);
            let b = Joints::<L>::load(&new.0[block]);
            let b1 = Joints::<L>::load(&later.0[block]);
            let turn = (a.rotation * b.rotation.conjugate()).with_positive_w();
            let turn0 = a0.rotation * b.rotation.conjugate();
            let turn1 = a.rotation * b1.rotation.conjugate();
            let channels = [
                [a.translation - b.translation, a0.translation - b.translation, a.translation - b1.translation],
                [logarithm(turn, turn), logarithm(turn0, turn), logarithm(turn1, turn)],
                [a.scale - b.scale, a0.scale - b.scale, a.scale - b1.scale],
            ];
            for (channel, offsets) in channels.into_iter().enumerate() {
                let group = 3 * block + channel;
                store_offset(offsets, decay, speed(profile, block), &mut flags[group], &mut groups[group]);
            }
        }
        for index in 0..old.1.len() {
            let a = scalar_as_vector::<L>(&old.1[index]);
            let a0 = scalar_as_vector::<L>(&earlier.1[index]);
            let b = scalar_as_vector::<L>(&new.1[index]);
            let b1 = scalar_as_vector::<L>(&later.1[index]);
            let at = 3 * old.0.len() + index;
            store_offset([a - b, a0 - b, a - b1], decay, L::splat(1.0), &mut flags[at], &mut groups[at]);
        }
    }

    /// Adds to a pose what is left of the offsets `time` seconds after they were measured.
    pub fn apply(offsets: &'a [f32], decay: Decay, time: f32, profile: &'a [WideRow], out: &'a mut PoseRows) {
        let unscaled = spring_factors(decay, time);
        let unscaled = (L::splat(time), if decay.is_spring { Some([L::splat(unscaled[0]), L::splat(unscaled[1])]) } else { None });
        let wanted = out.wanted;
        let (blocks, scalars) = out.parts_mut();
        let (flags, groups) = offsets.split_at(3 * blocks.len() + scalars.len());
        let groups: &[Group] = bytemuck::cast_slice(groups);
        for (index, block) in blocks.iter_mut().enumerate() {
            if !wanted.has(index) {
                continue;
            }
            let joint_time = speed::<L>(profile, index) * time;
            let (time, spring) = match decay.is_spring {
                _ if profile.is_empty() => unscaled,
                true => (joint_time, Some(spring_factors(decay, joint_time))),
                false => (joint_time, None),
            };
            if flags[3 * index + 1] != 0.0 {
                let turn = exponential(offset_at::<L>(&groups[3 * index + 1], time, spring));
                pose::set_rotation(block, turn * pose::rotation::<L>(block));
            }
            for (group, first) in [(3 * index, 0), (3 * index + 2, 7)] {
                if flags[group] != 0.0 {
                    for (axis, shift) in offset_at::<L>(&groups[group], time, spring).to_array().into_iter().enumerate() {
                        block[first + axis] = (L::load(&block[first + axis]) + shift).to_row();
                    }
                }
            }
        }
        for (group, row) in (3 * blocks.len()..).zip(scalars) {
            if flags[group] != 0.0 {
                *row = (L::load(row) + offset_at::<L>(&groups[group], unscaled.0, unscaled.1).x).to_row();
            }
        }
    }
}
