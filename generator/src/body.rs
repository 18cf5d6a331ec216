//! The body's shape, in metres. Only its left half, where x ≥ 0, is sampled.

use crate::bones::{Bones, FINGERS};
use crate::math::{DVec3, Frame, dvec3, rotation_degrees, smoothstep};
use crate::solid::Solid;

/// Opposite corners of a box around the left half.
pub const BOUNDS: [DVec3; 2] = [dvec3(0.0, -0.021, -0.18), dvec3(0.76, 1.78, 0.22)];

pub fn solid(bones: &Bones) -> Solid {
    let legs = Solid::Union(0.04, vec![trunk(), leg(bones).paired(0.012)]);
    Solid::Union(0.03, vec![legs, arm(bones), head()])
}

/// The length that the mesh's edges should have at a point.
pub fn edge_length(bones: &Bones) -> impl Fn(DVec3) -> f64 {
    let shoulder = bones.frame("upper_arm");
    let hand = bones.frame("hand");
    let knee = bones.frame("shin").origin;
    move |point| {
        let on_arm = shoulder.to_local(point);
        let from_arm = on_arm.with_y(on_arm.y.min(0.0)).length();
        // Each is the length within a region, growing with the distance from it.
        let regions = [
            (0.0056, point.distance(hand.to_world(DVec3::Y * 0.13)) - 0.07),
            (0.009, point.distance(hand.origin) - 0.06),
            (0.0115, from_arm - 0.065),
            (0.011, 1.53 - point.y),
            (0.006, point.distance(dvec3(0.0, 1.618, 0.105)) - 0.022),
            (0.007, point.distance(dvec3(0.08, 1.628, 0.0)) - 0.022),
            (0.017, point.distance(knee) - 0.08),
            (0.014, point.y - 0.1),
            (0.01, (point.y - 0.012).abs() - 0.006),
        ];
        let widest = 0.02 + 0.004 * smoothstep(0.6, 0.9, point.y);
        regions.iter().map(|(length, outside)| length + 0.2 * outside.max(0.0)).fold(widest, f64::min)
    }
}

fn at(x: f64, y: f64, z: f64) -> Frame {
    Frame::WORLD.moved(x, y, z)
}

pub fn trunk() -> Solid {
    let torso = [
        [0.925, 0.125, 0.085, 0.0, -0.004],
        [0.985, 0.142, 0.095, 0.0, -0.002],
        [1.05, 0.131, 0.088, 0.0, 0.004],
        [1.125, 0.116, 0.08, 0.0, 0.01],
        [1.21, 0.128, 0.09, 0.0, 0.008],
        [1.29, 0.143, 0.101, 0.0, 0.002],
        [1.34, 0.148, 0.101, 0.0, -0.004],
    ];
    let neck = [[1.44, 0.054, 0.054, 0.0, -0.025], [1.52, 0.046, 0.047, 0.0, -0.014], [1.6, 0.048, 0.05, 0.0, -0.004]];
    let to_shoulder = Frame::along(dvec3(0.0, 1.452, -0.028), dvec3(0.178, 1.408, -0.015), DVec3::Z);
    let yoke = [[0.03, 0.042, 0.04, 0.0, 0.0], [0.15, 0.045, 0.048, 0.006, 0.0]];
    let parts = vec![
        Solid::loft(Frame::WORLD, [0.095, 0.13], &torso),
        Solid::ellipsoid(at(0.066, 0.93, -0.044), [0.074, 0.088, 0.074]).paired(0.025),
        Solid::ellipsoid(at(0.06, 1.315, 0.046), [0.074, 0.066, 0.064]).paired(0.05),
        Solid::loft(to_shoulder, [0.04, 0.04], &yoke).paired(0.02),
        Solid::loft(Frame::WORLD, [0.04, 0.04], &neck),
    ];
    Solid::Union(0.05, parts)
}

pub fn head() -> Solid {
    let cranium = Solid::ellipsoid(at(0.0, 1.662, 0.0), [0.078, 0.087, 0.096]);
    let cheeks = Solid::ellipsoid(at(0.0, 1.608, 0.028), [0.065, 0.064, 0.066]);
    let chin = Solid::ellipsoid(at(0.0, 1.562, 0.056), [0.034, 0.026, 0.03]);
    let skull = Solid::Union(0.035, vec![cranium, cheeks, chin]);
    let sockets = Solid::ellipsoid(at(0.035, 1.64, 0.108), [0.017, 0.014, 0.014]).paired(0.01);
    let bridge = Frame { rotation: rotation_degrees(DVec3::X * -22.0), ..at(0.0, 1.616, 0.095) };
    let ear = Frame { rotation: rotation_degrees(dvec3(-14.0, -22.0, -8.0)), ..at(0.077, 1.628, 0.002) };
    let parts = vec![
        skull.without(sockets, 0.03),
        Solid::loft(bridge, [0.009, 0.03], &[[-0.008, 0.01, 0.01, 0.0, 0.0]]),
        Solid::ellipsoid(ear, [0.007, 0.021, 0.013]),
    ];
    Solid::Union(0.016, parts)
}

pub fn arm(bones: &Bones) -> Solid {
    // One tube from shoulder to wrist has no seam at the elbow; its centre follows the forearm forward.
    let sections = [
        [0.015, 0.05, 0.053, 0.004, 0.0],
        [0.07, 0.05, 0.053, 0.0, 0.0],
        [0.13, 0.043, 0.049, 0.0, 0.001],
        [0.19, 0.041, 0.047, 0.0, 0.001],
        [0.275, 0.038, 0.041, 0.0, 0.0],
        [0.35, 0.039, 0.043, 0.0, 0.006],
        [0.44, 0.029, 0.034, 0.0, 0.013],
        [0.525, 0.022, 0.028, 0.0, 0.02],
        [0.55, 0.02, 0.027, 0.0, 0.022],
    ];
    let hand = bones.frame("hand");
    let fingers = FINGERS.iter().zip([0.0092, 0.0094, 0.009, 0.0082]).map(|(name, r)| finger(bones, name, r));
    let palm = [[0.025, 0.017, 0.03, 0.001, 0.0], [0.055, 0.015, 0.039, 0.001, 0.0], [0.082, 0.012, 0.04, 0.0, 0.001]];
    let thumb = [
        [0.008, 0.016, 0.016, 0.0, 0.0],
        [0.044, 0.012, 0.012, 0.0, 0.0],
        [0.074, 0.0104, 0.0104, 0.0, 0.0],
        [0.092, 0.009, 0.009, 0.0, 0.0],
    ];
    let parts = vec![
        Solid::loft(bones.frame("upper_arm"), [0.05, 0.025], &sections),
        Solid::loft(hand, [0.025, 0.018], &palm),
        Solid::loft(bones.frame("thumb1"), [0.018, 0.01], &thumb),
        Solid::Union(0.002, fingers.collect()),
    ];
    Solid::Union(0.012, parts)
}

fn finger(bones: &Bones, name: &str, radius: f64) -> Solid {
    let length: f64 = (1..=3).map(|number| bones.get(&format!("{name}{number}")).length).sum();
    let frame = bones.frame(&format!("{name}1"));
    let tip = 0.8 * radius;
    let sections = [[-0.004, 1.15 * radius, radius, 0.0, 0.0], [length - tip, tip, tip, 0.0, 0.0]];
    Solid::loft(frame, [0.02, tip], &sections)
}

pub fn leg(bones: &Bones) -> Solid {
    let sections = [
        [0.07, 0.028, 0.034, 0.118, -0.022],
        [0.14, 0.028, 0.032, 0.117, -0.022],
        [0.25, 0.04, 0.043, 0.114, -0.019],
        [0.37, 0.054, 0.058, 0.111, -0.014],
        [0.455, 0.047, 0.05, 0.106, 0.002],
        [0.515, 0.049, 0.053, 0.104, 0.012],
        [0.6, 0.059, 0.064, 0.102, 0.012],
        [0.73, 0.074, 0.081, 0.098, 0.012],
        [0.84, 0.079, 0.085, 0.092, 0.006],
        [0.91, 0.076, 0.08, 0.086, 0.002],
    ];
    // Its y runs from heel to toe along the ground, and its z is up.
    let [ankle, toe] = ["foot", "toe"].map(|name| bones.frame(name).origin.with_y(0.0));
    let foot = [
        [-0.018, 0.032, 0.046, 0.0, 0.032],
        [0.035, 0.036, 0.056, 0.0, 0.032],
        [0.1, 0.044, 0.04, 0.0, 0.018],
        [0.15, 0.043, 0.029, 0.002, 0.013],
    ];
    let foot = Solid::loft(Frame::along(ankle, toe, DVec3::Y), [0.036, 0.052], &foot);
    Solid::Union(0.035, vec![Solid::loft(Frame::WORLD, [0.03, 0.1], &sections), foot]).without(Solid::Ground, 0.012)
}
