//! Removes common subexpressions.

use foldhash::HashMap;
use kinerig_anim::CollectVec;
use kinerig_runtime::executor::emit::{Draft, Origin};
use kinerig_runtime::executor::{Access, Packing};

/// Makes everything read the first of equal constants, of equal loads, and of the results of equal steps. The others
/// are then dead.
pub(super) fn merge_duplicates(draft: &mut Draft) {
    let mut originals = Vec::from_iter(0..draft.at_rest.len() as u32);
    let alias = |originals: &mut [u32], row: u32, original: u32, width: usize| {
        originals[row as usize..][..width].iter_mut().zip(original..).for_each(|(row, original)| *row = original);
    };
    let mut sources = HashMap::<(Option<u32>, Vec<u32>), u32>::default();
    for value in &draft.values {
        let key = match value.origin {
            Origin::Constant => (
                None,
                draft.at_rest[value.first as usize..][..value.width].iter().map(|float| float.to_bits()).collect_vec(),
            ),
            Origin::Load(offset) => (Some(offset), vec![value.width as u32]),
            Origin::Step(_) => continue,
        };
        alias(&mut originals, value.first, *sources.entry(key).or_insert(value.first), value.width);
    }

    let mut results = HashMap::default();
    let mut steps = std::mem::take(&mut draft.steps);
    // What all steps write, of which `results` holds indices.
    let mut writes = Vec::new();
    let mut reads = Vec::new();
    for step in &mut steps {
        let own = writes.len();
        reads.clear();
        step.visit(&mut |row, access| match access {
            Access::Read(_) => {
                *row = originals[*row as usize];
                reads.push(*row);
            }
            Access::Write(width) => writes.push((*row, width)),
        });
        // The results of a kernel are whole values, so that whatever reads several of their rows finds them together.
        let is_whole = |&(row, width): &(u32, usize)| draft.value(row).width == width;
        if let (Packing::Shared(settings), true) = (step.packing(), writes[own..].iter().all(is_whole)) {
            let first = *results.entry((step.kind().0, settings, reads.clone())).or_insert(own);
            for (&(row, width), &(original, _)) in writes[own..].iter().zip(&writes[first..]) {
                alias(&mut originals, row, original, width);
            }
        }
    }
    draft.steps = steps;
    draft.stores.iter_mut().for_each(|store| store.wire.row = originals[store.wire.row as usize]);
}
