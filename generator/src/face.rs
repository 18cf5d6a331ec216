//! The eyes, lids, brows and mouth: strips that lie on the head, with Oculus's visemes and some of ARKit's morphs.

use std::f64::consts::PI;

use kinerig::anim::{Influence, Mesh, MorphTarget};

use crate::accessories::empty_skinned_mesh;
use crate::body;
use crate::bones::Bones;
use crate::materials::Material;
use crate::math::{DVec3, dvec3};
use crate::solid::Solid;
use crate::weights::INFLUENCES;

/// The left eyeball.
pub const EYE: DVec3 = dvec3(0.031, 1.639, 0.0735);
const RADIUS: f64 = 0.0155;

/// A viseme's change of the mouth's half width, its opening, the lips' added thickness and their push, in millimetres,
/// and how far the lower teeth and the tongue rise in the opening.
const VISEMES: [(&str, [f64; 6]); 14] = [
    ("PP", [1.0, 0.0, -2.2, 0.0, 0.0, 0.0]),
    ("FF", [1.0, 3.0, -1.2, 0.0, 0.0, 0.0]),
    ("TH", [0.0, 7.0, 0.0, 0.0, 0.0, 0.7]),
    ("DD", [1.0, 7.0, 0.0, 0.0, 0.3, 0.0]),
    ("kk", [1.0, 9.0, 0.0, 0.0, 0.2, 0.0]),
    ("CH", [-4.0, 7.0, 1.0, 3.0, 0.4, 0.0]),
    ("SS", [3.0, 6.0, -0.5, 0.0, 0.4, 0.0]),
    ("nn", [0.0, 7.0, 0.0, 0.0, 0.0, 0.45]),
    ("RR", [-5.0, 6.0, 0.5, 2.0, 0.0, 0.0]),
    ("aa", [0.0, 20.0, -0.5, 0.0, 0.0, 0.25]),
    ("E", [3.0, 12.0, -0.5, 0.0, 0.15, 0.0]),
    ("ih", [4.0, 7.5, -0.5, 0.0, 0.25, 0.0]),
    ("oh", [-7.0, 16.0, 0.5, 3.0, 0.0, 0.15]),
    ("ou", [-11.0, 7.0, 1.2, 5.0, 0.0, 0.0]),
];
const SIDED: [&str; 11] = [
    "mouthSmile",
    "mouthFrown",
    "eyeBlink",
    "eyeSquint",
    "eyeWide",
    "eyeLookUp",
    "eyeLookDown",
    "eyeLookIn",
    "eyeLookOut",
    "browDown",
    "browOuterUp",
];

pub fn morphs() -> Vec<String> {
    let sided = SIDED.iter().flat_map(|name| ["Left", "Right"].map(|side| format!("{name}{side}")));
    VISEMES.iter().map(|viseme| format!("viseme_{}", viseme.0)).chain(sided).chain(["browInnerUp".into()]).collect()
}

/// Points in rows from the top down, each from the character's right to its left.
struct Strip {
    bone: usize,
    color: [f32; 3],
    columns: usize,
    points: Vec<DVec3>,
}

/// The face with one morph at full weight.
struct Face<'a> {
    morph: &'a str,
    head: &'a Solid,
    bones: &'a Bones,
}

impl Face<'_> {
    /// `side` is 1 on the left, and −1 on the right.
    fn weight(&self, name: &str, side: f64) -> f64 {
        f64::from(self.morph.strip_prefix(name) == Some(if side > 0.0 { "Left" } else { "Right" }))
    }

    fn on_skin(&self, x: f64, y: f64, lift: f64) -> DVec3 {
        let bisect = |(inner, outer): (f64, f64), _| {
            let z = 0.5 * (inner + outer);
            if self.head.distance(dvec3(x, y, z)) < 0.0 { (z, outer) } else { (inner, z) }
        };
        dvec3(x, y, (0..24).fold((0.0, 0.15), bisect).0 + lift)
    }

    /// `point` takes a row, and a place across it from −1 to 1.
    fn strip(&self, color: [f32; 3], [rows, columns]: [usize; 2], point: impl Fn(usize, f64) -> DVec3) -> Strip {
        let places =
            (0..rows * columns).map(|i| (i / columns, 2.0 * (i % columns) as f64 / (columns - 1) as f64 - 1.0));
        Strip { bone: self.bones.index("head"), color, columns, points: places.map(|(row, u)| point(row, u)).collect() }
    }

    fn mouth(&self) -> Vec<Strip> {
        let own = VISEMES.iter().find(|viseme| self.morph.strip_prefix("viseme_") == Some(viseme.0));
        let [wider, open, thicker, push, teeth, tongue] = own.map_or([0.0; 6], |viseme| viseme.1);
        // `down` is a share of the opening, and `more` millimetres beyond that. Both fade towards the corners.
        let at = |u: f64, down: f64, more: f64, lift: f64| {
            let (u, bulge) = libm::sincos(0.5 * PI * u);
            let smile = self.weight("mouthSmile", u);
            let frown = self.weight("mouthFrown", u);
            let y = (0.25 - down) * (open + 0.8) * bulge - more * bulge * (0.4 + 0.6 * bulge)
                + (0.8 + 8.0 * smile - 7.0 * frown) * u * u;
            self.on_skin(u * (22.0 + wider + 5.0 * smile) * 1e-3, 1.583 + y * 1e-3, lift * 1e-3)
        };
        let lip = [0.52, 0.17, 0.15];
        let white = [0.9, 0.88, 0.82];
        let bite = (3.2 / (open + 0.8)).min(0.9) * f64::from(open > 0.0);
        let lifts = [2.4 + push, 3.2 + push, 0.3];
        let inner = |color, [top, bottom]: [f64; 2], lift| {
            self.strip(color, [2, 11], |row, u| at(u, [top, bottom][row], 0.0, lift))
        };
        vec![
            self.strip([0.07, 0.012, 0.015], [3, 11], |row, u| at(u, row as f64 * 0.5, 0.0, 1.4)),
            inner([0.55, 0.13, 0.15], [1.0 - tongue, 1.0], 1.8),
            inner(white, [0.0, bite], 2.1),
            inner(white, [1.0 - teeth, 1.0], 2.1),
            self.strip(lip, [3, 11], |row, u| at(u, 0.0, (4.2 + thicker) * (row as f64 * 0.5 - 1.0), lifts[2 - row])),
            self.strip(lip, [3, 11], |row, u| at(u, 1.0, (5.6 + thicker) * row as f64 * 0.5, lifts[row])),
        ]
    }

    fn brows(&self) -> Vec<Strip> {
        let brow = |side: f64| {
            self.strip(Material::Hair.color(), [2, 7], |row, u| {
                let out = 0.5 + 0.5 * u * side;
                let inner_up = f64::from(self.morph == "browInnerUp");
                let moved = 8.0 * inner_up * (1.0 - out) + self.weight("browOuterUp", side) * (2.0 + 6.0 * out)
                    - self.weight("browDown", side) * (8.0 - 8.0 * out);
                let y = 14.0 * out * (1.0 - out) - 1.5 * out + (0.5 - row as f64) * (4.6 - 3.0 * out * out) + moved;
                self.on_skin(side * (0.014 + 0.038 * out), 1.661 + y * 1e-3, 0.0018)
            })
        };
        [1.0, -1.0].map(brow).into()
    }

    fn lids(&self) -> Vec<Strip> {
        let lids = |side: f64| {
            let weight = |name| self.weight(name, side);
            let upper = 26.0 - 50.0 * weight("eyeBlink") - 8.0 * weight("eyeSquint")
                + 12.0 * weight("eyeWide")
                + 12.0 * weight("eyeLookUp")
                - 18.0 * weight("eyeLookDown");
            let lower = -24.0 + 12.0 * weight("eyeSquint") + 5.0 * weight("eyeLookUp") - 5.0 * weight("eyeLookDown");
            let aside = side * 0.0008 * (weight("eyeLookOut") - weight("eyeLookIn"));
            // A lid is thick, since a morph moves it along a chord of the eyeball.
            let shell = move |color, [top, bottom]: [f64; 2], rows: usize, radius: f64| {
                self.strip(color, [rows, 9], |row, u| {
                    let (y, z) = libm::sincos((top + (bottom - top) * row as f64 / (rows - 1) as f64).to_radians());
                    let (x, round) = libm::sincos(0.5 * PI * u);
                    EYE * dvec3(side, 1.0, 1.0) + dvec3(x, y * round, z * round) * radius + DVec3::X * aside * round
                })
            };
            let skin = Material::Skin.color();
            [
                shell(skin, [85.0, upper + 6.0], 6, RADIUS + 0.002),
                shell(Material::Hair.color(), [upper + 6.0, upper], 2, RADIUS + 0.002),
                shell(skin, [lower, -85.0], 4, RADIUS + 0.0008),
            ]
        };
        [1.0, -1.0].into_iter().flat_map(lids).collect()
    }

    fn eyes(&self) -> Vec<Strip> {
        let rings: [([f32; 3], &[f64]); 3] = [
            ([0.01; 3], &[0.5, 10.0]),
            ([0.1, 0.22, 0.16], &[10.0, 24.0]),
            ([0.88; 3], &[24.0, 45.0, 70.0, 100.0, 125.0]),
        ];
        let ring = |(side, name): (f64, &str), (color, angles): ([f32; 3], &[f64])| {
            let strip = self.strip(color, [angles.len(), 13], |row, u| {
                let (out, z) = libm::sincos(angles[row].to_radians());
                let (y, x) = libm::sincos(PI * u);
                EYE * dvec3(side, 1.0, 1.0) + dvec3(x * out, y * out, z) * RADIUS
            });
            Strip { bone: self.bones.index(name), ..strip }
        };
        [(1.0, "eye.L"), (-1.0, "eye.R")].into_iter().flat_map(|side| rings.map(|own| ring(side, own))).collect()
    }
}

pub fn meshes(bones: &Bones) -> Vec<Mesh> {
    let head = body::head();
    let morphs = morphs();
    let part = |name: &str| {
        let strips = |morph: &str| {
            let face = Face { morph, head: &head, bones };
            match name {
                "mouth" => face.mouth(),
                "brows" => face.brows(),
                "lids" => face.lids(),
                _ => face.eyes(),
            }
        };
        let mut mesh = empty_skinned_mesh(name, bones);
        for Strip { bone, color, columns, points } in strips("") {
            let first = mesh.positions.len();
            for (index, &point) in points.iter().enumerate() {
                let centre = if name == "mouth" || name == "brows" {
                    dvec3(0.0, point.y, 0.0)
                } else {
                    EYE * dvec3(point.x.signum(), 1.0, 1.0)
                };
                mesh.positions.push(point.as_vec3());
                mesh.normals.push((point - centre).normalize().as_vec3());
                mesh.colors.push(color.into());
                let influence =
                    |slot| if slot == 0 { Influence { bone: bone as u32, weight: 1.0 } } else { Influence::default() };
                mesh.skin.iter_mut().for_each(|skin| skin.influences.extend((0..INFLUENCES).map(influence)));
                if index >= columns && index % columns > 0 {
                    let [a, b, c, d] = [columns + 1, columns, 1, 0].map(|back| (first + index - back) as u32);
                    mesh.triangles.extend([[a, c, d], [a, d, b]]);
                }
            }
        }
        for (morph, name) in morphs.iter().enumerate() {
            let mut target = MorphTarget::default();
            let moved = strips(name).into_iter().flat_map(|strip| strip.points);
            target.morph = morph;
            target.offsets = moved.zip(&mesh.positions).map(|(moved, rest)| moved.as_vec3() - *rest).collect();
            if target.offsets.iter().any(|offset| offset.length() > 1e-6) {
                mesh.morph_targets.push(target);
            }
        }
        mesh
    };
    ["mouth", "lids", "brows", "eyes"].map(part).into()
}
