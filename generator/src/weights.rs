//! Skin weights of the left half, as smooth functions of position.
//!
//! Across a joint, the parent, the half-angle helper and the child take the quadratic Bernstein weights. Without a rig
//! the helper moves with the child, which leaves an ordinary smooth blend of two bones over the same width.

use crate::body;
use crate::bones::{Bones, FINGERS};
use crate::math::{DVec3, dvec3, smoothstep};
use crate::solid::Solid;

pub const INFLUENCES: usize = 4;

/// Bones with weights that sum to 1.
#[derive(Clone)]
struct BoneWeights(Vec<(usize, f64)>);

impl BoneWeights {
    fn lerp(self, other: Self, t: f64) -> Self {
        let mut weights: Vec<_> = self.0.into_iter().map(|(bone, weight)| (bone, weight * (1.0 - t))).collect();
        for (bone, weight) in other.0 {
            match weights.iter_mut().find(|entry| entry.0 == bone) {
                Some(entry) => entry.1 += weight * t,
                None => weights.push((bone, weight * t)),
            }
        }
        Self(weights)
    }

    /// From this bone through `half` to `child`, as `t` goes from 0 to 1.
    fn blend_across_joint(self, half: Self, child: Self, t: f64) -> Self {
        self.lerp(half.clone(), t).lerp(half.lerp(child, t), t)
    }
}

pub struct Weights<'a> {
    bones: &'a Bones,
    arm: Solid,
    rest: Solid,
}

impl<'a> Weights<'a> {
    pub fn new(bones: &'a Bones) -> Self {
        Self { bones, arm: body::arm(bones), rest: Solid::Union(0.01, vec![body::trunk(), body::leg(bones)]) }
    }

    /// The heaviest bones at a point of the skin, heaviest first.
    pub fn at(&self, p: DVec3) -> [(usize, f64); INFLUENCES] {
        // Both blends fade out before the centre line, where the two sides must agree.
        let hip = p - self.bones.frame("thigh").origin;
        let to_leg = smoothstep(-0.085, 0.125, hip.dot(dvec3(0.45, -0.89, 0.0)))
            * smoothstep(0.0, 0.06, p.x + 0.7 * (0.82 - p.y).max(0.0));
        let body = self.trunk(p).blend_across_joint(self.single("hip_half"), self.leg(p), to_leg);
        let shoulder = p - self.bones.frame("upper_arm").origin;
        let to_arm = smoothstep(-0.065, 0.11, shoulder.dot(dvec3(0.9, -0.43, 0.0)))
            * smoothstep(-0.06, 0.05, self.rest.distance(p) - self.arm.distance(p));
        let BoneWeights(mut weights) = body.blend_across_joint(self.single("shoulder_half"), self.arm(p), to_arm);

        // Taking the first weight left out from all the others keeps them continuous.
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        let left_out = weights[INFLUENCES].1;
        let total: f64 = weights[..INFLUENCES].iter().map(|(_, weight)| weight - left_out).sum();
        std::array::from_fn(|k| (weights[k].0, (weights[k].1 - left_out) / total))
    }

    fn single(&self, bone: &str) -> BoneWeights {
        BoneWeights(vec![(self.bones.index(bone), 1.0)])
    }

    /// How far a point is past a bone's start.
    fn distance_along(&self, bone: &str, p: DVec3) -> f64 {
        self.bones.frame(bone).to_local(p).y
    }

    /// From 0 to 1 over `reach` either side of a bone's start.
    fn ramp(&self, bone: &str, reach: f64, p: DVec3) -> f64 {
        smoothstep(-reach, reach, self.distance_along(bone, p))
    }

    /// Straight blends between bones that each have full weight at a fraction of the length of `limb`.
    fn blend_along_limb(&self, limb: &str, stops: &[(&str, f64)], p: DVec3) -> BoneWeights {
        let along = self.distance_along(limb, p) / self.bones.get(limb).length;
        stops.windows(2).fold(self.single(stops[0].0), |blend, pair| {
            blend.lerp(self.single(pair[1].0), ((along - pair[0].1) / (pair[1].1 - pair[0].1)).clamp(0.0, 1.0))
        })
    }

    fn trunk(&self, p: DVec3) -> BoneWeights {
        let spine = ["spine", "chest", "upper_chest"]
            .iter()
            .fold(self.single("hips"), |blend, bone| blend.lerp(self.single(bone), self.ramp(bone, 0.085, p)));
        let to_collarbone = smoothstep(0.03, 0.15, p.x) * smoothstep(1.26, 1.42, p.y);
        // The neck's borders slope down to the front, as the collar and the jaw do.
        let to_neck = smoothstep(1.45, 1.52, p.y + 0.3 * p.z - 4.0 * p.x * p.x);
        let to_head = smoothstep(1.535, 1.58, p.y + 0.55 * p.z);
        spine
            .lerp(self.single("shoulder"), to_collarbone)
            .lerp(self.single("neck"), to_neck)
            .lerp(self.single("head"), to_head)
    }

    fn leg(&self, p: DVec3) -> BoneWeights {
        let thigh =
            self.blend_along_limb("thigh", &[("thigh_twist1", 0.25), ("thigh_twist2", 0.52), ("thigh", 0.8)], p);
        let foot = self.single("foot").lerp(self.single("toe"), self.ramp("toe", 0.025, p));
        let shin = self.single("shin").lerp(foot, smoothstep(0.125, 0.05, p.y - 0.3 * (p.z - 0.01).max(0.0)));
        thigh.blend_across_joint(
            self.single("knee_half"),
            shin,
            smoothstep(-0.11, 0.14, self.distance_along("shin", p)),
        )
    }

    fn arm(&self, p: DVec3) -> BoneWeights {
        let stops = [("upper_arm_twist1", 0.3), ("upper_arm_twist2", 0.55), ("upper_arm", 0.8)];
        let on_biceps = self.bones.frame("biceps").to_local(p);
        let to_biceps = smoothstep(0.095, 0.0, on_biceps.y.abs()) * smoothstep(-0.008, 0.047, on_biceps.z);
        let upper_arm = self.blend_along_limb("upper_arm", &stops, p).lerp(self.single("biceps"), 0.8 * to_biceps);
        let stops = [("forearm", 0.16), ("forearm_twist1", 0.38), ("forearm_twist2", 0.6), ("forearm_twist3", 0.82)];
        let to_hand = smoothstep(-0.045, 0.05, self.distance_along("hand", p));
        let forearm = self.blend_along_limb("forearm", &stops, p).blend_across_joint(
            self.single("wrist_half"),
            self.hand(p),
            to_hand,
        );
        upper_arm.blend_across_joint(
            self.single("elbow_half"),
            forearm,
            smoothstep(-0.11, 0.155, self.distance_along("forearm", p)),
        )
    }

    fn hand(&self, p: DVec3) -> BoneWeights {
        let off_axis = |name: &str| self.bones.frame(&format!("{name}1")).to_local(p).with_y(0.0).length();
        let digit = |name: &str, knuckle: f64| {
            [(1, knuckle), (2, 0.009), (3, 0.007)].iter().fold(self.single("hand"), |blend, (number, reach)| {
                let bone = format!("{name}{number}");
                blend.lerp(self.single(&bone), self.ramp(&bone, *reach, p))
            })
        };
        let fingers = FINGERS.windows(2).fold(digit(FINGERS[0], 0.014), |blend, pair| {
            blend.lerp(digit(pair[1], 0.014), smoothstep(-0.004, 0.004, off_axis(pair[0]) - off_axis(pair[1])))
        });
        fingers.lerp(digit("thumb", 0.02), smoothstep(0.032, 0.014, off_axis("thumb")))
    }
}
