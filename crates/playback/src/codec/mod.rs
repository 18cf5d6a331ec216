//! The compressed form of joint animation and of curves.
//!
//! These bytes are stored in files, so every later release must read them. Values and arrays are those of
//! [`storage`](crate::storage), and all is little-endian.
//!
//! # Joints
//!
//! A *track* is the rotation, the translation or the scale of one joint. One that stays at rest is not stored, and one
//! that is constant is stored once, as floats. The others are *animated*, and share a timeline of *frames*. That is cut
//! into *segments* of up to 32 frames, where the last frame of one is the first of the next. In each segment each track
//! has its own keys, at some of the frames, and its own range and bit width for each of three components.
//!
//! | [`Keys`] | |
//! |---|---|
//! | Six `u32` values | How many rotations, translations and scales are animated; then how many are constant |
//! | An array of `u32` | The joint of each track, in that order |
//! | An array of `f32` | The constants: the x of every one, then every y and every z, then the w of each rotation. Zeros pad the z and the w to whole groups of 16 |
//! | An array of segments | Each is its start as an `f32` of seconds; its frames a second as an `f32`, or 0 if they are uneven; the `u32` offset of its data, in units of four bytes; and its `u32` count of frames |
//! | An array of bytes | The segments' data, and then padding, so that 128 bytes can be read from a segment's first time, 64 from the end of its headers and 16 from the end of its keys |
//!
//! A segment's data begins with an `f32` for each frame if they are uneven, which is its time less the start. Four
//! words of header follow for each animated track: first every track's word 0, then every track's word 1, and so on.
//!
//! | Word | Its fields, from the lowest bit up |
//! |---|---|
//! | 0 | A bit for each frame that is a key. The first always is |
//! | 1 | The centres of x and y, in 16 bits each |
//! | 2 | The centre of z; the widths of x, y and z, in 5 bits each and at most 24 |
//! | 3 | The steps of x, y and z, in 8 bits each; the exponent |
//!
//! Then come the keys, track after track with no gaps, from the lowest bit of each byte up. A key is a *level* for each
//! of x, y and z, in its width. The component is
//!
//! ```text
//! 2^(exponent − 127) · ((centre − 32768) / 32768 + (level − (2^width − 1) / 2) · (1 + step % 8 / 8) · 2^(step / 8 − 30))
//! ```
//!
//! where `step / 8` is rounded down. A rotation's components are its modified Rodrigues parameters `p`, so that its
//! quaternion is `(2p, 1 − p²) / (1 + p²)`. Unlike a quaternion with one component dropped, they are as precise for
//! any rotation, so a joint may spin within a segment. Rotations go from key to key along the shorter arc at an even
//! speed, and the others in a straight line. A track holds its last key.
//!
//! # Curves
//!
//! [`Curves`] are an array of headers and an array of `u32` words. The fields of a header are described where it is
//! declared.

mod cache;
mod curves;
mod encode;
mod fit;
mod keys;
mod placement;
mod segment;
mod skin;
mod timeline;
mod track;

pub use cache::Sampler;
pub(crate) use curves::{CurveSource, Curves};
pub(crate) use encode::compress_clip;
pub use encode::{Effort, compress_poses};
pub use keys::Keys;
pub(crate) use timeline::ClipSource;
