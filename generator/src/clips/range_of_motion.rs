//! A loop through the poses in which plain linear skinning fails.

use kinerig::Result;
use kinerig::anim::Clip;

use super::pose::{Pose, curl_fingers, solve_leg_ik};
use super::sampling::sample;
use crate::bones::Bones;
use crate::math::{dvec3, smoothstep};

pub fn clip(bones: &Bones) -> Result<Clip> {
    let standing = Pose { shift: dvec3(0.0, -0.002, 0.0), ..Pose::rest(bones) };
    let spread =
        curl_fingers(standing.clone(), 0.12).with("upper_arm", [0.0, 0.0, -8.0]).with("forearm", [12.0, 0.0, 0.0]);
    let palms_up = spread
        .clone()
        .with("upper_arm", [0.0, -40.0, -10.0])
        .with("forearm", [24.0, 0.0, 0.0])
        .with("hand", [0.0, -140.0, 0.0]);
    let flexed = curl_fingers(standing, 1.0)
        .with("upper_chest", [-4.0, 0.0, 0.0])
        .with("shoulder", [0.0, 0.0, 8.0])
        .with("upper_arm", [4.0, -114.0, 44.0])
        .with("forearm", [116.0, 0.0, 0.0])
        .with("hand", [0.0, -135.0, 0.0]);
    let squatting = Pose { shift: dvec3(0.0, -0.4, -0.17), ..flexed.clone() }
        .with("hips", [22.0, 0.0, 0.0])
        .with("spine", [4.0, 0.0, 0.0])
        .with("head", [-14.0, 0.0, 0.0])
        .with("shoulder", [0.0, 0.0, 16.0])
        .with("upper_arm", [0.0, -125.0, 66.0])
        .with("forearm", [100.0, 0.0, 0.0]);

    // Each pose with the time it is reached and the time it is left. The first shows every fault of the arms at once.
    let keys = [
        (&flexed, 0.0, 1.2),
        (&spread, 1.92, 2.12),
        (&palms_up, 2.68, 3.6),
        (&squatting, 4.4, 5.4),
        (&flexed, 6.0, 6.0),
    ];
    sample("range_of_motion", 6.0, bones, |time| {
        let next = keys.iter().position(|key| time < key.1).unwrap_or(keys.len() - 1);
        let (from, _, left) = keys[next - 1];
        let (to, reached, _) = keys[next];
        let mut locals = from.lerp(to, smoothstep(left, reached, time)).locals();
        for (side, outward) in [("L", 0.3), ("R", -0.3)] {
            solve_leg_ik(bones, &mut locals, side, bones.frame(&format!("foot.{side}")), dvec3(outward, 0.0, 1.0));
        }
        locals
    })
}
