//! The GLB container: a header, a JSON chunk and a binary chunk.

use kinerig_anim::Diagnostic;
use serde_json::Value;

use super::json::GltfResult;

const MAGIC: &[u8] = b"glTF";
const JSON: &[u8] = b"JSON";
const BINARY: &[u8] = b"BIN\0";
const HEADER_BYTES: usize = 12;
const CHUNK_HEADER_BYTES: usize = 8;

/// The JSON and the binary chunk of a GLB, or the JSON alone of a text file.
pub(super) fn split(bytes: &[u8]) -> GltfResult<(Value, Option<&[u8]>)> {
    if !bytes.starts_with(MAGIC) {
        return Ok((parse_json(bytes)?, None));
    }
    let (Some(version), Some(length)) = (word(bytes, 4), word(bytes, 8)) else {
        return Err(Diagnostic::error("the file is cut off inside its GLB header"));
    };
    if version != 2 {
        return Err(Diagnostic::error(format!("the GLB header gives version {version}, and only version 2 is read")));
    }
    let mut rest = bytes.get(HEADER_BYTES..length.max(HEADER_BYTES)).ok_or_else(|| {
        Diagnostic::error(format!("the file is cut off: its header gives {length} bytes, and it has {}", bytes.len()))
    })?;
    let mut json = None;
    let mut binary = None;
    while let Some((header, body)) = rest.split_at_checked(CHUNK_HEADER_BYTES) {
        let (chunk, after) = word(header, 0).and_then(|size| body.split_at_checked(size)).ok_or_else(|| {
            Diagnostic::error(format!("the GLB chunk at byte {} runs past the end of the file", length - rest.len()))
        })?;
        match &header[4..] {
            JSON => json = json.or(Some(chunk)),
            BINARY => binary = binary.or(Some(chunk)),
            _ => {}
        }
        rest = after;
    }
    Ok((parse_json(json.ok_or_else(|| Diagnostic::error("the GLB has no JSON chunk"))?)?, binary))
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn parse_json(text: &[u8]) -> GltfResult<Value> {
    let mut text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    // Some exporters pad the chunk with zeros instead of spaces.
    while let Some(shorter) = text.strip_suffix(b"\0") {
        text = shorter;
    }
    serde_json::from_slice(text).map_err(|error| {
        let state = if error.is_eof() { "cut off" } else { "not valid" };
        Diagnostic::error(format!("the glTF's JSON is {state}: {error}"))
    })
}

/// A GLB of this JSON and binary chunk.
pub(super) fn join(json: &Value, binary: &[u8]) -> GltfResult<Vec<u8>> {
    let text = json.to_string();
    let chunks = [(JSON, text.as_bytes(), b' '), (BINARY, binary, 0)].into_iter().filter(|chunk| !chunk.1.is_empty());
    let padded = |body: &[u8]| body.len().next_multiple_of(4);
    let length = HEADER_BYTES + chunks.clone().map(|(_, body, _)| CHUNK_HEADER_BYTES + padded(body)).sum::<usize>();
    let Ok(stored_length) = u32::try_from(length) else {
        return Err(Diagnostic::error(format!("a GLB holds at most 4 GiB, and this one needs {length} bytes")));
    };
    let mut glb = Vec::with_capacity(length);
    glb.extend([MAGIC, &2u32.to_le_bytes(), &stored_length.to_le_bytes()].concat());
    for (kind, body, padding) in chunks {
        glb.extend((padded(body) as u32).to_le_bytes());
        glb.extend(kind);
        glb.extend(body);
        glb.resize(glb.len().next_multiple_of(4), padding);
    }
    Ok(glb)
}
