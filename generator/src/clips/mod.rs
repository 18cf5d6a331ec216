//! The character's animation clips.

mod gait;
mod locomotion;
mod pose;
mod range_of_motion;
mod sampling;
mod wave;

use kinerig::Result;
use kinerig::anim::Clip;

use crate::bones::Bones;

pub fn all(bones: &Bones) -> Result<Vec<Clip>> {
    Ok([vec![range_of_motion::clip(bones)?], locomotion::clips(bones)?, vec![wave::clip(bones)?]].concat())
}
