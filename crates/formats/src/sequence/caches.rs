//! Point caches: PC2, which is little-endian, and MDD, which is big-endian.

use glam::Vec3;
use kinerig_anim::{CollectVec, Diagnostic, MapEach};

use super::shapes::Shapes;

fn word(bytes: &[u8], index: usize) -> Result<[u8; 4], Diagnostic> {
    bytes.as_chunks().0.get(index).copied().ok_or_else(|| Diagnostic::error("the cache is cut off in its header"))
}

fn frames(data: &[u8], [frames, points]: [u32; 2], float: fn([u8; 4]) -> f32) -> Result<Shapes, Diagnostic> {
    if frames == 0 || points == 0 || data.len() as u128 != 12 * u128::from(frames) * u128::from(points) {
        let cause =
            format!("the cache claims {frames} frames of {points} points, but has {} bytes for them", data.len());
        return Err(Diagnostic::error(cause));
    }
    let frame = |bytes: &[u8]| {
        bytes.as_chunks().0.as_chunks().0.iter().map(|xyz| Vec3::from(xyz.map_each(float))).collect_vec()
    };
    Ok(Shapes { frames: data.chunks(12 * points as usize).map(frame).collect_vec(), ..Shapes::default() })
}

pub(super) fn pc2(bytes: &[u8]) -> Result<Shapes, Diagnostic> {
    if !bytes.starts_with(b"POINTCACHE2\0") {
        return Err(Diagnostic::error("the file does not start as a PC2 cache does"));
    }
    let counts = [word(bytes, 7)?, word(bytes, 4)?].map_each(u32::from_le_bytes);
    frames(&bytes[32..], counts, f32::from_le_bytes)
}

pub(super) fn mdd(bytes: &[u8]) -> Result<Shapes, Diagnostic> {
    let counts = [word(bytes, 0)?, word(bytes, 1)?].map_each(u32::from_be_bytes);
    // A time for each frame comes first.
    frames(
        bytes.get((counts[0] as usize).saturating_mul(4).saturating_add(8)..).unwrap_or_default(),
        counts,
        f32::from_be_bytes,
    )
}
