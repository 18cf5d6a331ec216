//! A greeting with the right hand, to be played on that arm alone.

use std::f64::consts::TAU;

use kinerig::Result;
use kinerig::anim::Clip;

use super::pose::{Pose, curl_fingers};
use super::sampling::sample;
use crate::bones::Bones;

pub fn clip(bones: &Bones) -> Result<Clip> {
    sample("wave", 1.6, bones, |time| {
        let swing = (TAU * time / 0.6).sin();
        let raised = curl_fingers(Pose::rest(bones), 0.08)
            .with("shoulder", [0.0, 0.0, 6.0])
            .with("upper_arm", [14.0, -105.0, 24.0])
            .with("forearm", [104.0 + 16.0 * swing, 0.0, 0.0])
            .with("hand", [10.0 * swing, 0.0, 0.0]);
        let mut locals = Pose::rest(bones).locals();
        let is_moved = |index: &usize| bones.0[*index].name.ends_with(".R");
        let raised = raised.locals();
        (0..locals.len()).filter(is_moved).for_each(|index| locals[index] = raised[index]);
        locals
    })
}
