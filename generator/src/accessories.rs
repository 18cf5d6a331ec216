//! The ponytail and the skirt: their chains of bones, and a mesh around each.

use std::f64::consts::TAU;

use kinerig::anim::{Influence, Mesh};

use crate::bones::Bones;
use crate::materials::Material;
use crate::math::{DVec3, dvec3};
use crate::skin::empty_skin;
use crate::weights::INFLUENCES;

/// The skirt's chains on each side.
pub const CHAINS: usize = 6;
/// The ellipses at the ends of the skirt's bones, from the waist down: height, half width, half depth and centre.
const RINGS: [[f64; 4]; 5] = [
    [1.04, 0.139, 0.097, 0.003],
    [0.95, 0.186, 0.131, -0.009],
    [0.855, 0.208, 0.149, -0.009],
    [0.76, 0.225, 0.165, -0.006],
    [0.665, 0.241, 0.181, -0.003],
];
/// At the ends of the ponytail's bones: height, depth and radius.
const TAIL: [[f64; 3]; 6] = [
    [1.708, -0.072, 0.014],
    [1.712, -0.122, 0.024],
    [1.655, -0.157, 0.033],
    [1.582, -0.162, 0.029],
    [1.509, -0.16, 0.019],
    [1.436, -0.158, 0.0],
];

/// Up to two bones, with their weights.
type BoneWeights = [(usize, f64); 2];

/// The sine and cosine of an angle in turns.
fn sin_cos_turns(turns: f64) -> (f64, f64) {
    libm::sincos(TAU * turns)
}

/// Interpolates a table's rows linearly at a fractional index.
fn lerp_rows<const N: usize>(table: &[[f64; N]], place: f64) -> [f64; N] {
    let row = (place as usize).min(table.len() - 2);
    std::array::from_fn(|i| table[row][i] + (table[row + 1][i] - table[row][i]) * (place - row as f64))
}

/// A point on the skirt. `around` is in turns from the front, `down` in bones from the waist, and `out` in metres.
fn on_skirt(around: f64, down: f64, out: f64) -> DVec3 {
    let [y, width, depth, z] = lerp_rows(&RINGS, down);
    let (sine, cosine) = sin_cos_turns(around);
    dvec3((width + out) * sine, y, z + (depth + out) * cosine)
}

/// The ends of the bones of a chain on the left, counted from the front, and the outward direction there.
pub fn skirt_chain(chain: usize) -> (Vec<DVec3>, DVec3) {
    let around = (chain as f64 + 0.5) / (2 * CHAINS) as f64;
    let ends = (0..RINGS.len()).map(|row| on_skirt(around, row as f64, 0.0)).collect();
    (ends, on_skirt(around, 0.0, 1.0) - on_skirt(around, 0.0, 0.0))
}

pub fn ponytail_chain() -> Vec<DVec3> {
    TAIL.iter().map(|&[y, z, _]| dvec3(0.0, y, z)).collect()
}

/// The skin weights at `down` bones along a chain. The chain's first entry is the bone that it hangs from.
fn chain_weights(chain: &[usize], down: f64) -> BoneWeights {
    let place = (2.0 * down).min(down + 0.5).min((chain.len() - 1) as f64);
    let upper = (place as usize).min(chain.len() - 2);
    [(chain[upper], 1.0 - (place - upper as f64)), (chain[upper + 1], place - upper as f64)]
}

/// Adds a tube of `sides` through the places `downs`, which faces out if those go down a counterclockwise ring.
fn add_tube(
    mesh: &mut Mesh,
    (sides, downs, color): (usize, &[f64], [f32; 3]),
    point: impl Fn(f64, f64) -> DVec3,
    weights: impl Fn(f64, f64) -> Vec<(usize, f64)>,
) {
    let first = mesh.positions.len();
    let epsilon = 1e-3_f64.copysign(downs[1] - downs[0]);
    for (&down, side) in downs.iter().flat_map(|down| (0..sides).map(move |side| (down, side))) {
        let around = side as f64 / sides as f64;
        let along = point(around, down + epsilon) - point(around, (down - epsilon).max(0.0));
        let across = point(around + 1e-3, down - 1e-3) - point(around - 1e-3, down - 1e-3);
        mesh.positions.push(point(around, down).as_vec3());
        mesh.normals.push(along.cross(across).normalize().as_vec3());
        mesh.colors.push(color.into());
        let mut influences = [Influence::default(); INFLUENCES];
        for (bone, weight) in weights(around, down).into_iter().filter(|share| share.1 > 1e-6) {
            let slot = influences.iter_mut().find(|slot| slot.weight == 0.0 || slot.bone == bone as u32);
            slot.into_iter()
                .for_each(|slot| *slot = Influence { bone: bone as u32, weight: slot.weight + weight as f32 });
        }
        mesh.skin.iter_mut().for_each(|skin| skin.influences.extend(influences));
    }
    for (ring, side) in (1..downs.len()).flat_map(|ring| (0..sides).map(move |side| (ring, side))) {
        let [[a, b], [c, d]] =
            [ring - 1, ring].map(|r| [side, (side + 1) % sides].map(|s| (first + r * sides + s) as u32));
        mesh.triangles.extend([[a, c, d], [a, d, b]]);
    }
}

pub fn empty_skinned_mesh(name: &str, bones: &Bones) -> Mesh {
    let mut mesh = Mesh::default();
    mesh.name = name.into();
    mesh.skin = Some(empty_skin(bones));
    mesh
}

/// Evenly spaced values from `from` to `to`, no more than a third of a bone apart.
fn subdivide(from: f64, to: f64) -> Vec<f64> {
    let steps = ((to - from).abs() * 3.0).ceil();
    (0..=steps as usize).map(|step| from + (to - from) * step as f64 / steps).collect()
}

pub fn skirt(bones: &Bones) -> Mesh {
    let chain = |chain: usize| {
        let name =
            if chain < CHAINS { format!("skirt{}_?.L", chain + 1) } else { format!("skirt{}_?.R", 2 * CHAINS - chain) };
        let rows = (1..RINGS.len()).map(|row| bones.index(&name.replace('?', &row.to_string())));
        [bones.index("hips")].into_iter().chain(rows).collect::<Vec<_>>()
    };
    let weights = |around: f64, down: f64| {
        let place = around * (2 * CHAINS) as f64 + (2 * CHAINS) as f64 - 0.5;
        let sides = [(place as usize, 1.0 - place.fract()), (place as usize + 1, place.fract())];
        let weighted = |(index, share): (usize, f64)| {
            chain_weights(&chain(index % (2 * CHAINS)), down).map(|(b, w)| (b, w * share))
        };
        sides.into_iter().flat_map(weighted).collect()
    };
    let pleated =
        |around: f64, down: f64| on_skirt(around, down, 0.002 + 0.0015 * down * (1.0 + sin_cos_turns(around * 12.0).1));
    let mut mesh = empty_skinned_mesh("skirt", bones);
    let cloth = Material::Skirt.color();
    for (from, to, color) in [(0.0, 3.55, cloth), (3.55, 3.75, Material::Stripe.color()), (3.75, 4.0, cloth)] {
        add_tube(&mut mesh, (48, &subdivide(from, to), color), pleated, weights);
    }
    let lining = |around: f64, down: f64| on_skirt(around, down, -0.001);
    add_tube(&mut mesh, (24, &subdivide(4.0, 0.0), cloth.map(|x| 0.5 * x)), lining, weights);
    mesh
}

pub fn ponytail(bones: &Bones) -> Mesh {
    let names = (1..TAIL.len()).map(|number| format!("ponytail{number}"));
    let chain: Vec<usize> = ["head".to_owned()].into_iter().chain(names).map(|name| bones.index(&name)).collect();
    let point = |around: f64, down: f64| {
        let [before, here, after] = [(down - 0.3).max(0.0), down, down + 0.3].map(|place| lerp_rows(&TAIL, place));
        let front = dvec3(0.0, after[1] - before[1], before[0] - after[0]).normalize();
        let (sine, cosine) = sin_cos_turns(around);
        let radius = here[2] + 0.001;
        dvec3(radius * sine, here[0], here[1]) + front * (radius * cosine)
    };
    let mut mesh = empty_skinned_mesh("ponytail", bones);
    for (from, to, material) in [(0.0, 0.3, Material::Hair), (0.3, 0.6, Material::Stripe), (0.6, 5.0, Material::Hair)] {
        add_tube(&mut mesh, (12, &subdivide(from, to), material.color()), point, |_, down| {
            chain_weights(&chain, down).into()
        });
    }
    mesh
}
