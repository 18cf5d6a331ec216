//! The character and the speech models that Kinerig embeds. A program holds only those that it uses.

/// The character of `kinerig demo`, as a GLB.
pub const CHARACTER: &[u8] = include_bytes!("character.glb");
/// What the character's motion database is built from.
pub const MOVES: &str = include_str!("moves.xml");
/// A rig that steers the character by motion matching.
pub const STEER: &str = include_str!("steer.xml");
/// The inputs that `kinerig demo` gives to [`STEER`].
pub const STEER_INPUTS: &str = include_str!("steer.csv");

/// The model of emotion in a voice.
pub const EMOTION_MODEL: &[u8] = include_bytes!("speech/emotion.model");
/// The acoustic model of phones.
pub const SOUND_MODEL: &[u8] = include_bytes!("speech/sounds.model");
/// The table from phones to visemes.
pub const VISEMES: &str = include_str!("speech/visemes.csv");
