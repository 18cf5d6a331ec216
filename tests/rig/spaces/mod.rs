//! Skeletons that are mirrored, under a scaled armature or facing −Z, and roots that are scaled. A rig must do on each
//! what it does on the plain one.

mod characters;
mod lengths;
mod operators;
mod variant;
