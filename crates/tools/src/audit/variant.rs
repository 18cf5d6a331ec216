//! Copies of a rig with only some of its operators, for the checks that give it poses of their own.

use kinerig_anim::{CollectVec, Result};
use kinerig_compiler::BindOptions;
use kinerig_compiler::document::Element;
use kinerig_host::Rig;

use super::subject::{Subject, is_operator};

/// The rig with the operators that `wants` accepts and those that they have wires from. `None` if it accepts none.
pub(super) fn variant<'a>(
    subject: &Subject<'a>,
    options: &BindOptions<'_>,
    wants: impl Fn(usize) -> bool,
) -> Result<Option<Subject<'a>>> {
    let count = subject.elements.len();
    let mut wanted: Vec<usize> = (0..count).filter(|&index| wants(index)).collect_vec();
    if wanted.is_empty() {
        return Ok(None);
    }
    wanted.extend((0..subject.rig.stages().len()).flat_map(|stage| subject.stage_weight_sources(stage)));
    let mut is_kept = vec![false; count];
    subject.with_upstream(wanted).into_iter().for_each(|index| is_kept[index] = true);

    let mut document = subject.document.clone();
    let mut operators = subject.elements.iter().zip(is_kept).peekable();
    let mut keeps = |element: &Element| {
        let is_same = |(own, _): &(&Element, bool)| {
            own.name() == element.name()
                && own.attribute("id") == element.attribute("id")
                && own.span.to_string() == element.span.to_string()
        };
        !is_operator(subject.registry, element) || operators.next_if(is_same).is_some_and(|(_, is_kept)| is_kept)
    };
    retain_members(document.root_mut(), &mut keeps);
    let rig = Rig::bind(&document, &subject.model.skeleton, options)?;
    Ok(Some(Subject::new(rig, document, subject.setting())))
}

/// Asks `keeps` about the elements of a rig and of its stages, in the file's order.
fn retain_members(parent: &mut Element, keeps: &mut dyn FnMut(&Element) -> bool) {
    let mut answers = Vec::new();
    for child in parent.children_mut() {
        if child.name() == "stage" {
            retain_members(child, keeps);
        }
        answers.push(keeps(child));
    }
    let mut answers = answers.into_iter();
    parent.retain(|_| answers.next().unwrap_or(true));
}
