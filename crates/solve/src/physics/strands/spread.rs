//! Lays one character's chains side by side in the lanes.
//!
//! Up to eight chains form a bundle, if each has the structure of the first particles of the longest. The bundle has
//! one record for each of those particles. Every particle still meets the same operations in the same order, so the
//! bits are those of a crowd.

use std::ops::Range;

use kinerig_math::{LANES, Row};

use super::model::{CopiedEnd, DistanceConstraint, EndSource, LimitShape, Material, Particle, Strands};
use super::rows::{head, particle};
use crate::physics::SpreadSolver;

/// A chain looks for a free lane in only this many bundles, which bounds the time that takes.
const MAX_OPEN_BUNDLES: usize = 32;

/// What must be equal for two particles to share a record. Indices count within the chain, from 0 for its root.
#[derive(PartialEq)]
struct Structure {
    parent: usize,
    pinned: Option<usize>,
    flags: [bool; 7],
    limit_shape: LimitShape,
    colliders: Range<usize>,
}

struct Chain {
    /// The records of its root and its particles.
    records: Vec<usize>,
    structure: Vec<Structure>,
}

fn chains(strands: &Strands) -> Vec<Chain> {
    let mut chains =
        Vec::from_iter((0..strands.anchors).map(|root| Chain { records: vec![root], structure: Vec::new() }));
    let mut rank = vec![0; strands.point_count()];
    for (record, particle) in strands.indexed_particles() {
        rank[record] = chains[particle.root].records.len();
        chains[particle.root].records.push(record);
    }
    for particle in &strands.particles {
        let Particle { is_one_way, can_stretch, has_bending, has_cone_limit, link_collides, .. } = *particle;
        let has_cone = particle.material.cone_cosine.is_some();
        chains[particle.root].structure.push(Structure {
            parent: rank[particle.parent],
            pinned: particle.tether.map(|(pinned, _)| rank[pinned]),
            flags: [is_one_way, can_stretch, has_bending, has_cone_limit, link_collides, has_cone, particle.limit_wins],
            limit_shape: particle.limit_shape,
            colliders: particle.colliders.clone(),
        });
    }
    // Pins are anchors too, but start no chain.
    chains.retain(|chain| !chain.structure.is_empty());
    chains
}

/// Each bundle has its longest chain first.
fn bundles(mut chains: Vec<Chain>) -> Vec<Vec<Chain>> {
    tiny_sort::stable::sort_by_key(&mut chains, |chain| std::cmp::Reverse(chain.structure.len()));
    let mut bundles = Vec::<Vec<Chain>>::new();
    for chain in chains {
        let fits = |bundle: &&mut Vec<Chain>| bundle.len() < LANES && bundle[0].structure.starts_with(&chain.structure);
        match bundles.iter_mut().rev().take(MAX_OPEN_BUNDLES).find(fits) {
            Some(bundle) => bundle.push(chain),
            None => bundles.push(vec![chain]),
        }
    }
    bundles
}

/// For each record of the new table of points, the old record in each lane.
type Record = [Option<usize>; LANES];

pub(super) fn spread(strands: &Strands) -> SpreadSolver<Strands> {
    let particle_at = |record: usize| &strands.particles[record - strands.anchors];
    let mut anchors = Vec::<Record>::new();
    let mut particles = Vec::<Record>::new();
    for bundle in bundles(chains(strands)) {
        let in_lanes = |rank: usize| std::array::from_fn(|lane| bundle.get(lane)?.records.get(rank).copied());
        anchors.push(in_lanes(0));
        for record in (1..bundle[0].records.len()).map(in_lanes) {
            let pins: Record = record.map(|record| particle_at(record?).pin);
            anchors.extend(pins[0].map(|_| pins));
            particles.push(record);
        }
    }
    // In the old order, bundles take turns, so the processor overlaps them.
    tiny_sort::stable::sort_by_key(&mut particles, |record| record[0]);
    let mut places = vec![None; strands.point_count()];
    for (index, record) in anchors.iter().chain(&particles).enumerate() {
        for (lane, old) in record.iter().enumerate().filter_map(|(lane, old)| Some((lane, (*old)?))) {
            places[old] = Some((index, lane));
        }
    }
    let place = |old: usize| places[old].unwrap_or_default();

    let bundled = |record: &Record| {
        let lanes = record.map(|old| particle_at(old.or(record[0]).unwrap_or_default()));
        let row = |field: fn(&Particle) -> &Row| Row(lanes.map(|particle| field(particle).0[0]));
        let first = lanes[0];
        Particle {
            parent: place(first.parent).0,
            root: place(first.root).0,
            material: Material::in_lanes(lanes.map(|particle| particle.material.first_lane())),
            is_present: Row(record.map(|old| f32::from(old.is_some()))),
            sibling_count: row(|it| &it.sibling_count),
            max_tension: row(|it| &it.max_tension),
            pin: first.pin.map(|pin| place(pin).0),
            tether: first.tether.map(|(pinned, pin)| (place(pinned).0, place(pin).0)),
            gust_phase: [row(|it| &it.gust_phase[0]), row(|it| &it.gust_phase[1])],
            ..first.clone()
        }
    };
    let first_copy = anchors.len() + particles.len();
    let batched = |(index, batch): (usize, Vec<&DistanceConstraint>)| {
        let lanes: [_; LANES] = std::array::from_fn(|lane| *batch.get(lane).unwrap_or(&batch[0]));
        let copied_ends = [0, 1].map(|side| copied_end(lanes.map(|it| place(it.ends[side]))));
        DistanceConstraint {
            ends: [first_copy + 2 * index, first_copy + 2 * index + 1],
            range: [0, 1].map(|side| Row(lanes.map(|it| it.range[side].0[0]))),
            stiffness: batch[0].stiffness.map(|_| Row(lanes.map(|it| it.stiffness.unwrap_or_default().0[0]))),
            colliders: batch[0].colliders.clone(),
            copied_ends: Some(copied_ends),
        }
    };
    let solver = Strands {
        anchors: anchors.len(),
        particles: particles.iter().map(bundled).collect(),
        distance_constraints: independent_batches(strands).into_iter().enumerate().map(batched).collect(),
        first_root: Some(place(0)),
        ..strands.clone()
    };

    // The head and the colliders are in every lane, and a lane that lacks a point copies the first.
    const ALL: u8 = u8::MAX;
    let mut rows = Vec::from_iter((0..head::ROWS as u32).map(|row| Some((row, ALL))));
    for &place in &places {
        let fields = place.map(|(index, lane)| {
            let record = anchors.get(index).unwrap_or_else(|| &particles[index - anchors.len()]);
            let spare = record.iter().rfold(0, |bits, old| bits << 1 | u8::from(old.is_none() && lane == 0));
            (solver.point_row(index), 1 << lane | spare)
        });
        rows.extend((0..particle::ROWS).map(|field| fields.map(|(first, lanes)| ((first + field) as u32, lanes))));
    }
    let colliders = solver.collider_row(0)..solver.collider_row(solver.colliders.len());
    rows.extend(colliders.map(|row| Some((row as u32, ALL))));
    SpreadSolver { solver, places: rows }
}

/// `places` has the record and the lane of each constraint's particle.
fn copied_end(places: [(usize, usize); LANES]) -> CopiedEnd {
    let mut records = places.map(|(record, _)| record).to_vec();
    tiny_sort::stable::sort(&mut records);
    records.dedup();
    let mask = |is_set: [bool; LANES]| Row(is_set.map(|is_set| if is_set { -1.0 } else { 0.0 }));
    let source = |record: usize| {
        let constraints: [_; LANES] = std::array::from_fn(|lane| places.iter().position(|&it| it == (record, lane)));
        EndSource {
            record,
            constraint_mask: mask(places.map(|place| place.0 == record)),
            particle_mask: mask(constraints.map(|constraint| constraint.is_some())),
            constraints: constraints.map(|constraint| constraint.unwrap_or_default() as u32),
        }
    };
    CopiedEnd { lanes: places.map(|(_, lane)| lane as u32), sources: records.into_iter().map(source).collect() }
}

/// Cuts the distance constraints into runs of which no two share a particle, and which so can be solved at once.
fn independent_batches(strands: &Strands) -> Vec<Vec<&DistanceConstraint>> {
    let mut batches = Vec::<Vec<&DistanceConstraint>>::new();
    for constraint in &strands.distance_constraints {
        let is_compatible = |other: &&DistanceConstraint| {
            other.colliders == constraint.colliders
                && other.stiffness.is_some() == constraint.stiffness.is_some()
                && other.ends.iter().all(|end| !constraint.ends.contains(end))
        };
        match batches.last_mut().filter(|batch| batch.len() < LANES && batch.iter().all(is_compatible)) {
            Some(batch) => batch.push(constraint),
            None => batches.push(vec![constraint]),
        }
    }
    batches
}
