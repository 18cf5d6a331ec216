//! A local pose with sixteen joints side by side in each row, and the ways to mix two of them.

use std::ops::Range;

use bytemuck::Zeroable;
use kinerig_anim::Transform;
use kinerig_math::{LANES, Lane, Q, Real, Row, V3, WIDTH, WideRow, narrow, wide};

/// One row for each float of a [`Transform`].
pub type Block = [WideRow; 10];

/// Blocks of joints, and then rows of scalars: morph weights, curves and foot contacts. Spare lanes hold the identity.
#[derive(Clone, Default)]
pub struct PoseRows {
    pub rows: Box<[WideRow]>,
    blocks: usize,
    /// Which of the scalars are contacts.
    contacts: Range<usize>,
    /// The blocks that the caller will read. Sampling may leave anything in the others.
    pub wanted: Blocks,
}

/// A set of a pose's blocks, by default all of them.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Blocks {
    /// A bit for each block that is left out. Blocks whose indices differ by a multiple of 64 share a bit.
    omitted: u64,
}

impl Blocks {
    pub fn containing(joints: impl Iterator<Item = usize>) -> Self {
        Self { omitted: joints.fold(u64::MAX, |omitted, joint| omitted & !(1 << (joint / WIDTH % 64))) }
    }

    #[inline(always)]
    pub fn has(self, block: usize) -> bool {
        self.omitted >> (block % 64) & 1 == 0
    }
}

impl PoseRows {
    pub fn new(pose: &[Transform], scalars: usize) -> Self {
        let blocks = pose.len().div_ceil(WIDTH);
        let rows = vec![WideRow::zeroed(); 10 * blocks + scalars.div_ceil(WIDTH)].into();
        let mut rows = Self { rows, blocks, contacts: 0..0, wanted: Blocks::default() };
        for joint in 0..blocks * WIDTH {
            for (component, &value) in pose.get(joint).unwrap_or(&Transform::IDENTITY).0.iter().enumerate() {
                rows.floats_mut()[Self::index(joint, component)] = value;
            }
        }
        rows
    }

    /// Makes a range of its scalars the foot contacts.
    pub fn with_contacts(self, contacts: Range<usize>) -> Self {
        Self { contacts, ..self }
    }

    /// Where a float of a joint's transform is among [`PoseRows::floats`].
    pub fn index(joint: usize, component: usize) -> usize {
        (joint / WIDTH * 10 + component) * WIDTH + joint % WIDTH
    }

    pub fn floats(&self) -> &[f32] {
        bytemuck::cast_slice(&self.rows)
    }

    pub fn floats_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.rows)
    }

    pub fn local(&self, joint: usize) -> Transform {
        Transform(std::array::from_fn(|component| self.floats()[Self::index(joint, component)]))
    }

    #[inline]
    pub fn rotation(&self, joint: usize) -> Q<f32> {
        let floats = &self.floats()[Self::index(joint, 3)..][..3 * WIDTH + 1];
        Q::from_array([floats[0], floats[WIDTH], floats[2 * WIDTH], floats[3 * WIDTH]])
    }

    #[inline(always)]
    pub fn parts(&self) -> (&[Block], &[WideRow]) {
        let (joints, scalars) = self.rows.split_at(10 * self.blocks);
        (joints.as_chunks().0, scalars)
    }

    #[inline(always)]
    pub fn parts_mut(&mut self) -> (&mut [Block], &mut [WideRow]) {
        let (joints, scalars) = self.rows.split_at_mut(10 * self.blocks);
        (joints.as_chunks_mut().0, scalars)
    }

    pub fn scalars_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(self.parts_mut().1)
    }

    /// One for each leg that the rig reads: 1 if it is planted, −1 if it is in the air, and 0 if that is unknown.
    #[inline]
    pub fn contacts(&self) -> &[f32] {
        &bytemuck::cast_slice(self.parts().1)[self.contacts.clone()]
    }

    #[inline]
    pub fn contacts_mut(&mut self) -> &mut [f32] {
        let contacts = self.contacts.clone();
        &mut self.scalars_mut()[contacts]
    }

    #[inline]
    pub fn has_scalars(&self) -> bool {
        self.rows.len() > 10 * self.blocks
    }

    #[inline]
    pub fn copy_scalars(&mut self, from: &Self) {
        if self.has_scalars() {
            self.parts_mut().1.copy_from_slice(from.parts().1);
        }
    }
}

/// A block in registers.
#[derive(Clone, Copy)]
pub struct Joints<L> {
    pub translation: V3<L>,
    pub rotation: Q<L>,
    pub scale: V3<L>,
}

impl<L: Lane<Row = WideRow>> Joints<L> {
    #[inline(always)]
    pub fn load(b: &Block) -> Self {
        Self {
            translation: V3::new(L::load(&b[0]), L::load(&b[1]), L::load(&b[2])),
            rotation: rotation(b),
            scale: V3::new(L::load(&b[7]), L::load(&b[8]), L::load(&b[9])),
        }
    }

    #[inline(always)]
    pub fn store(self, b: &mut Block) {
        let Self { translation: t, rotation: q, scale: s } = self;
        b[0] = t.x.to_row();
        b[1] = t.y.to_row();
        b[2] = t.z.to_row();
        set_rotation(b, q);
        b[7] = s.x.to_row();
        b[8] = s.y.to_row();
        b[9] = s.z.to_row();
    }

    /// From up to sixteen transforms in a row; spare lanes get the identity.
    #[inline(always)]
    pub fn gather(pose: &[Transform]) -> Self {
        // With a known count the loop unrolls.
        let mut padded;
        let pose = match pose.first_chunk::<WIDTH>() {
            Some(whole) => whole,
            None => {
                padded = [Transform::IDENTITY; WIDTH];
                padded[..pose.len()].copy_from_slice(pose);
                &padded
            }
        };
        let mut quads = [L::Quads::zeroed(); 3];
        for (quads, first) in quads.iter_mut().zip([0, 3, 6]) {
            for (lane, Transform(local)) in pose.iter().enumerate() {
                quads.as_mut()[L::quad_of(lane)].copy_from_slice(&local[first..first + 4]);
            }
        }
        let [x, y, z, _] = L::from_quads(&quads[0]);
        let [_, sx, sy, sz] = L::from_quads(&quads[2]);
        let rotation = Q::from_array(L::from_quads(&quads[1])).normalized();
        Self { translation: V3::new(x, y, z), rotation, scale: V3::new(sx, sy, sz) }
    }

    /// Interpolates without normalising. Where the two are equal, the result has the same bits.
    #[inline(always)]
    fn mix(self, other: Self, t: L) -> Self {
        Self {
            translation: self.translation.mix(other.translation, t),
            rotation: mix_rotations(self.rotation, other.rotation, t),
            scale: self.scale.mix(other.scale, t),
        }
    }

    #[inline(always)]
    fn normalized(self) -> Self {
        Self { rotation: normalize_nonzero(self.rotation), ..self }
    }
}

#[inline(always)]
pub fn rotation<L: Lane<Row = WideRow>>(b: &Block) -> Q<L> {
    Q::from_array([L::load(&b[3]), L::load(&b[4]), L::load(&b[5]), L::load(&b[6])])
}

#[inline(always)]
pub fn set_rotation<L: Lane<Row = WideRow>>(b: &mut Block, q: Q<L>) {
    b[3] = q.x.to_row();
    b[4] = q.y.to_row();
    b[5] = q.z.to_row();
    b[6] = q.w.to_row();
}

/// Interpolates without normalising, with `to` taken on the side of `from`.
#[inline(always)]
fn mix_rotations<L: Lane>(from: Q<L>, to: Q<L>, t: L) -> Q<L> {
    from.scaled(L::splat(1.0) - t).plus(to.scaled(t.times_sign_of(from.dot(to))))
}

/// Normalises without a guard against zero: a sum of unit quaternions in one hemisphere always has a length.
#[inline(always)]
pub(super) fn normalize_nonzero<L: Lane>(q: Q<L>) -> Q<L> {
    q.scaled(L::splat(1.0) / q.dot(q).sqrt())
}

/// The cubic with these coefficients of `t`, `t²` and `t³`, for `t` within 0…1.
#[inline(always)]
pub fn cubic_ease<R: Real>(t: R, [a, b, c]: [f32; 3]) -> R {
    let t = t.clamp(R::splat(0.0), R::splat(1.0));
    ((t * c + b) * t + a) * t
}

wide! {
    /// Cross-fades joints by an easing `curve` of the fade's `progress`. A blend `profile`, unless it is empty, gives
    /// each joint a factor on that progress.
    pub fn fade(pose: &'a mut PoseRows, other: &'a PoseRows, progress: f32, curve: [f32; 3], profile: &'a [WideRow]) {
        for (index, (block, other)) in pose.parts_mut().0.iter_mut().zip(other.parts().0).enumerate() {
            let speed = if index < profile.len() { L::load(&profile[index]) } else { L::splat(1.0) };
            Joints::<L>::load(block).mix(Joints::load(other), cubic_ease(speed * progress, curve)).normalized().store(block);
        }
    }

    /// Makes rotations of any length into unit ones.
    pub fn normalize(pose: &'a mut PoseRows) {
        for block in pose.parts_mut().0 {
            set_rotation(block, rotation::<L>(block).normalized());
        }
    }

    /// Moves `pose` the fraction `t` of the way to `other`. Without `is_last` the rotations stay a weighted sum, so
    /// that the order of several mixes does not matter.
    pub fn mix(pose: &'a mut PoseRows, other: &'a PoseRows, t: f32, is_last: bool) {
        let (blocks, scalars) = pose.parts_mut();
        let (other_blocks, other_scalars) = other.parts();
        let t = L::splat(t);
        for (block, other) in blocks.iter_mut().zip(other_blocks) {
            // One row at a time, so that AVX2 has registers enough.
            for row in [0, 1, 2, 7, 8, 9] {
                block[row] = L::load(&block[row]).mix(L::load(&other[row]), t).to_row();
            }
            let mixed = mix_rotations(rotation(block), rotation(other), t);
            set_rotation(block, if is_last { normalize_nonzero(mixed) } else { mixed });
        }
        for (row, other) in scalars.iter_mut().zip(other_scalars) {
            *row = L::load(row).mix(L::load(other), t).to_row();
        }
    }

    /// Like [`mix`], with `t` times a weight for each joint. A joint of weight 0 keeps its bits.
    pub fn mix_masked(pose: &'a mut PoseRows, other: &'a PoseRows, t: f32, mask: &'a [WideRow]) {
        let (blocks, scalars) = pose.parts_mut();
        let (other_blocks, other_scalars) = other.parts();
        for ((block, other), weights) in blocks.iter_mut().zip(other_blocks).zip(mask) {
            if L::mask_bits(L::load(weights).above(0.0)) == 0 {
                continue;
            }
            let base = Joints::<L>::load(block);
            let t = L::load(weights) * t;
            let mixed = base.mix(Joints::load(other), t).normalized();
            Joints { rotation: Q::select(t.above(0.0), mixed.rotation, base.rotation), ..mixed }.store(block);
        }
        for (row, other) in scalars.iter_mut().zip(other_scalars) {
            *row = L::load(row).mix(L::load(other), L::splat(t)).to_row();
        }
    }

    /// Additive blending: adds to `pose` the difference of `other` from `reference`, times `t` and each joint's weight.
    pub fn add_masked(pose: &'a mut PoseRows, other: &'a PoseRows, reference: &'a PoseRows, t: f32, mask: &'a [WideRow]) {
        let (blocks, scalars) = pose.parts_mut();
        let other = other.parts();
        let reference = reference.parts();
        for (index, block) in blocks.iter_mut().enumerate() {
            let base = Joints::<L>::load(block);
            let t = L::load(&mask[index]) * t;
            let to = Joints::<L>::load(&other.0[index]);
            let from = Joints::<L>::load(&reference.0[index]);
            let rotated = base.rotation * (from.rotation.conjugate() * to.rotation).power(t);
            let scale_factor = V3::splat(V3::ONE).mix(to.scale.times(from.scale.inverse_scale()), t);
            Joints {
                translation: base.translation + (to.translation - from.translation) * t,
                rotation: Q::select(t.abs().above(0.0), rotated, base.rotation),
                scale: base.scale.times(scale_factor),
            }
            .store(block);
        }
        for (index, row) in scalars.iter_mut().enumerate() {
            *row = (L::load(row) + (L::load(&other.1[index]) - L::load(&reference.1[index])) * t).to_row();
        }
    }

    /// Fills the joints of `rows` from a pose.
    pub fn gather(rows: &'a mut PoseRows, pose: &'a [Transform]) {
        for (block, pose) in rows.parts_mut().0.iter_mut().zip(pose.chunks(WIDTH)) {
            Joints::<L>::gather(pose).store(block);
        }
    }
}

narrow! {
    /// Writes the joints of `rows` to a pose, but for any that are not finite.
    pub fn scatter(rows: &'a PoseRows, pose: &'a mut [Transform]) {
        let blocks: &[[[Row; 2]; 10]] = bytemuck::cast_slice(rows.parts().0);
        for (index, pose) in pose.chunks_mut(LANES).enumerate() {
            let Some(block) = blocks.get(index / 2) else { return };
            let mut floats = [L::splat(0.0); 10];
            for float in 0..10 {
                floats[float] = L::load(&block[float][index % 2]);
            }
            let [a, b, c, d, e, f, g, h, i, j] = floats;
            let is_finite = ((a + b) + (c + d) + ((e + f) + (g + h)) + (i + j)).is_finite();
            let quads = [L::to_quads([a, b, c, d]), L::to_quads([e, f, g, h]), L::to_quads([i, j, i, j])];
            if let Some(whole) = pose.first_chunk_mut::<LANES>().filter(|_| L::all(is_finite)) {
                for (lane, local) in whole.iter_mut().enumerate() {
                    write_transform::<L>(&quads, lane, local);
                }
                continue;
            }
            for lane in 0..LANES {
                if let Some(local) = pose.get_mut(lane).filter(|_| L::mask_bits(is_finite) >> lane & 1 == 1) {
                    write_transform::<L>(&quads, lane, local);
                }
            }
        }
    }
}

/// Takes a lane's transform from the quads of its first four floats, its next four, and its last two.
#[inline(always)]
fn write_transform<L: Lane>([head, middle, tail]: &[L::Quads; 3], lane: usize, Transform(local): &mut Transform) {
    let quad = L::quad_of(lane);
    local[..4].copy_from_slice(&head.as_ref()[quad]);
    local[4..8].copy_from_slice(&middle.as_ref()[quad]);
    local[8..].copy_from_slice(&tail.as_ref()[quad][..2]);
}
