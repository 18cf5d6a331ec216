//! Buffer views compressed with meshoptimizer.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::json::{GltfResult, JsonCursor};

pub(super) const EXTENSIONS: [&str; 2] = ["KHR_meshopt_compression", "EXT_meshopt_compression"];

/// The compression extension of a buffer or a buffer view.
pub(super) fn extension<'a>(object: &JsonCursor<'a>) -> Option<JsonCursor<'a>> {
    let name = EXTENSIONS.into_iter().find(|name| object.value["extensions"][name].is_object())?;
    Some(object.get("extensions").get(name))
}

/// How many bytes `encoded` decodes to.
pub(super) fn decoded_size(extension: &JsonCursor, encoded: &[u8]) -> GltfResult<usize> {
    // The densest encoding spends two bits on each byte lane of a block of 256 vertices.
    const BEST_RATIO: usize = 1024;
    let count = extension.get("count").integer()?;
    let stride = extension.get("byteStride").integer()?;
    count.checked_mul(stride).filter(|size| size / BEST_RATIO <= encoded.len()).ok_or_else(|| {
        extension.error(format!("claims {count} elements, which its {} bytes cannot hold", encoded.len()))
    })
}

/// Decodes a view whose [`decoded_size`] is acceptable. The library aborts on a bad stride or count, so those are
/// checked here.
pub(super) fn decode(extension: &JsonCursor, encoded: &[u8]) -> GltfResult<Vec<u8>> {
    let count = extension.get("count").integer()?;
    let stride = extension.get("byteStride").integer()?;
    let mode = extension.get("mode").text()?.unwrap_or_default();
    let filter = extension.get("filter").text()?.unwrap_or("NONE");
    let decoded = match (mode, stride, filter) {
        ("ATTRIBUTES", 4..=256, _) if stride.is_multiple_of(4) => match attributes(encoded, count, stride) {
            Some(mut words) => {
                unfilter(&mut words, filter, stride)
                    .ok_or_else(|| extension.error(format!("cannot have filter `{filter}` with stride {stride}")))?;
                Some(bytes(words))
            }
            None => None,
        },
        ("TRIANGLES", _, _) if !count.is_multiple_of(3) => None,
        ("TRIANGLES", 2, "NONE") => meshopt::decode_index_buffer::<u16>(encoded, count).ok().map(bytes),
        ("TRIANGLES", 4, "NONE") => meshopt::decode_index_buffer::<u32>(encoded, count).ok().map(bytes),
        ("INDICES", 2, "NONE") => meshopt::decode_index_sequence::<u16>(encoded, count).ok().map(bytes),
        ("INDICES", 4, "NONE") => meshopt::decode_index_sequence::<u32>(encoded, count).ok().map(bytes),
        _ => return Err(extension.error(format!("cannot have mode `{mode}` with stride {stride}, filter `{filter}`"))),
    };
    decoded.ok_or_else(|| extension.error("holds damaged compressed data"))
}

fn bytes<T: Pod>(items: Vec<T>) -> Vec<u8> {
    cast_slice(&items).to_vec()
}

#[expect(unsafe_code, reason = "the safe binding needs the stride at compile time")]
fn attributes(encoded: &[u8], count: usize, stride: usize) -> Option<Vec<u32>> {
    let mut words = vec![0u32; count * stride.div_ceil(4)];
    // SAFETY: the decoder writes `count * stride` bytes, which `words` holds, and reads only inside `encoded`.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            words.as_mut_ptr().cast(),
            count,
            stride,
            encoded.as_ptr(),
            encoded.len(),
        )
    };
    (status == 0).then_some(words)
}

fn unfilter(words: &mut [u32], filter: &str, stride: usize) -> Option<()> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(words)),
        ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(words)),
        ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(words)),
        ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(words)),
        ("COLOR", 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(words)),
        ("COLOR", 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(words)),
        _ => return None,
    }
    Some(())
}
