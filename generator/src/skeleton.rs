//! The joints, in metres: an A pose facing +Z, with +y along each bone and +z to its front.

use kinerig::{Joint, Skeleton};

use crate::accessories;
use crate::bones::{Bone, Bones, FINGERS, transform};
use crate::math::{DVec3, Frame, dvec3};

impl Bones {
    pub fn new() -> Self {
        let root = Bone { name: "root".into(), parent: None, frame: Frame::WORLD, length: 0.0, opposite: 0 };
        let mut bones = Self(vec![root]);
        let spine = [(0.97, 0.0), (1.07, 0.0), (1.19, -0.005), (1.31, -0.012), (1.475, -0.022), (1.58, -0.005)];
        let spine: Vec<DVec3> = spine.iter().chain(&[(1.75, -0.005)]).map(|&(y, z)| dvec3(0.0, y, z)).collect();
        bones.chain("root", &["hips", "spine", "chest", "upper_chest", "neck", "head"], &spine, DVec3::Z);

        let shoulder = dvec3(0.178, 1.418, -0.015);
        let elbow = shoulder + dvec3(1.0, -1.0, 0.0).normalize() * 0.285;
        let forearm = dvec3(1.0, -1.0, 0.12).normalize();
        let arm = [dvec3(0.025, 1.435, -0.005), shoulder, elbow, elbow + forearm * 0.255, elbow + forearm * 0.35];
        bones.chain("upper_chest", &["shoulder", "upper_arm", "forearm", "hand"], &arm, DVec3::Z);
        bones.add_fingers();

        let ankle = dvec3(0.118, 0.078, -0.022);
        let leg = [dvec3(0.088, 0.925, 0.002), dvec3(0.104, 0.505, 0.012), ankle];
        bones.chain("hips", &["thigh", "shin"], &leg, DVec3::Z);
        let foot = [ankle, dvec3(0.13, 0.024, 0.105), dvec3(0.136, 0.024, 0.175)];
        bones.chain("shin", &["foot", "toe"], &foot, DVec3::Y);
        bones.add_helpers();
        bones.add_accessories();
        bones
    }

    /// The palm faces the hand's +x, and the thumb is on its +z side.
    fn add_fingers(&mut self) {
        let hand = self.frame("hand");
        let mut finger = |name: &str, base: DVec3, direction: DVec3, lengths: [f64; 3], front: DVec3| {
            let reaches = [0.0, lengths[0], lengths[0] + lengths[1], lengths.iter().sum()];
            let points = reaches.map(|reach| hand.to_world(base + direction.normalize() * reach));
            let names = [1, 2, 3].map(|number| format!("{name}{number}"));
            self.chain("hand", &names.each_ref().map(String::as_str), &points, hand.rotation * front);
        };
        finger("thumb", dvec3(0.006, 0.024, 0.016), dvec3(0.3, 0.7, 0.68), [0.042, 0.032, 0.028], dvec3(1.0, 0.0, 0.6));
        // The knuckle's y and z, the sideways slope and the length.
        let knuckles = [
            (0.092, 0.031, 0.17, 0.085),
            (0.096, 0.01, 0.03, 0.092),
            (0.092, -0.011, -0.11, 0.086),
            (0.084, -0.03, -0.28, 0.07),
        ];
        for (name, (y, z, slope, length)) in FINGERS.into_iter().zip(knuckles) {
            finger(
                name,
                dvec3(0.0, y, z),
                dvec3(0.06, 1.0, slope),
                [0.46, 0.29, 0.25].map(|part| part * length),
                DVec3::Z,
            );
        }
    }

    /// Each has its parent's axes, and without a rig moves as one with it.
    fn add_helpers(&mut self) {
        // The name, the parent, and how far along the parent it is.
        let helpers = [
            ("shoulder_half", "upper_arm", 0.0),
            ("upper_arm_twist1", "upper_arm", 0.3),
            ("upper_arm_twist2", "upper_arm", 0.55),
            ("elbow_half", "forearm", 0.0),
            ("forearm_twist1", "forearm", 0.38),
            ("forearm_twist2", "forearm", 0.6),
            ("forearm_twist3", "forearm", 0.82),
            ("wrist_half", "hand", 0.0),
            ("hip_half", "thigh", 0.0),
            ("thigh_twist1", "thigh", 0.25),
            ("thigh_twist2", "thigh", 0.52),
            ("knee_half", "shin", 0.0),
        ];
        for (name, parent, along) in helpers {
            self.add(name, parent, self.frame(parent).moved(0.0, along * self.get(parent).length, 0.0), 0.0);
        }
        self.add("biceps", "upper_arm_twist2", self.frame("upper_arm_twist2"), 0.0);
    }

    fn add_accessories(&mut self) {
        let mut hang = |parent: &str, name: &str, points: Vec<DVec3>, front: DVec3| {
            let names: Vec<String> = (1..points.len()).map(|number| format!("{name}{number}")).collect();
            self.chain(parent, &names.iter().map(String::as_str).collect::<Vec<_>>(), &points, front);
        };
        hang("head", "ponytail", accessories::ponytail_chain(), dvec3(0.0, -1.0, 1.0));
        for chain in 0..accessories::CHAINS {
            let (points, out) = accessories::skirt_chain(chain);
            hang("hips", &format!("skirt{}_", chain + 1), points, out);
        }
        self.add("eye", "head", Frame { origin: crate::face::EYE, ..Frame::WORLD }, 0.0);
    }

    fn chain<'a>(&mut self, mut parent: &'a str, names: &[&'a str], points: &[DVec3], front: DVec3) {
        for (name, ends) in names.iter().zip(points.windows(2)) {
            self.add(name, parent, Frame::along(ends[0], ends[1], front), ends[0].distance(ends[1]));
            parent = name;
        }
    }

    /// Adds one bone on the centre line, or else a left and a right one.
    fn add(&mut self, name: &str, parent: &str, frame: Frame, length: f64) {
        let index = self.0.len();
        let parent = self.index(parent);
        let bone = |name, parent, frame, opposite| Bone { name, parent: Some(parent), frame, length, opposite };
        if frame.origin.x == 0.0 {
            self.0.push(bone(name.to_owned(), parent, frame, index));
        } else {
            self.0.push(bone(format!("{name}.L"), parent, frame, index + 1));
            self.0.push(bone(format!("{name}.R"), self.0[parent].opposite, frame.mirrored(), index));
        }
    }

    pub fn to_skeleton(&self) -> kinerig::Result<Skeleton> {
        let joint = |(index, bone): (usize, &Bone)| Joint::new(&bone.name, bone.parent, transform(self.local(index)));
        let morphs = crate::face::morphs().into_iter().map(|name| kinerig::Morph::new(name, 0.0));
        Skeleton::new(self.0.iter().enumerate().map(joint).collect(), morphs.collect())
    }
}
