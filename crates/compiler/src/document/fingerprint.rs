//! What tells one rig from another in a snapshot. Stored snapshots hold it, so its rules never change.

use kinerig_anim::{CollectVec, MapEach, Skeleton};
use kinerig_math::hash;

use super::element::Element;
use crate::conventions::{Axis, Conventions};

/// Covers the user's files as they are written, without spacing and XML comments. It leaves out the library's, so that
/// a release may improve a template and still restore the snapshots of those who use it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fingerprint(pub u64);

impl Fingerprint {
    fn add(&mut self, bytes: &[u8]) {
        self.0 = hash([self.0, hash(bytes)].map_each(u64::to_le_bytes).as_flattened());
    }

    pub(super) fn add_words(&mut self, text: &str) {
        text.split_whitespace().chain([""]).for_each(|word| self.add(word.as_bytes()));
    }

    pub(super) fn add_element(&mut self, element: &Element) {
        self.add_words(element.name());
        let attributes = element.attributes().collect_sorted_set();
        attributes.into_iter().flat_map(<[_; 2]>::from).chain([""]).for_each(|text| self.add(text.as_bytes()));
        self.add_words(&element.text());
        element.children().for_each(|child| self.add_element(child));
        self.add(&[]);
    }

    pub fn add_host(&mut self, skeleton: &Skeleton, conventions: &Conventions) {
        let number = |axis| match axis {
            Axis::X => 0,
            Axis::Y => 1,
            Axis::Z => 2,
            Axis::NegativeX => 3,
            Axis::NegativeY => 4,
            Axis::NegativeZ => 5,
        };
        self.add(&conventions.unit.to_le_bytes());
        self.add(&[number(conventions.up), number(conventions.forward), conventions.left_handed.into()]);
        for joint in skeleton.joints() {
            self.add(joint.name.as_bytes());
            self.add(&joint.parent.map_or(0, |parent| parent as u64 + 1).to_le_bytes());
        }
    }
}
