//! Primitives compressed with Draco.

use draco_core::{DecodeLimits, DecoderBuffer, ErrorKind, MeshDecoder};
use kinerig_anim::CollectVec;
use kinerig_anim::limits::exceeded;

use super::accessor::{Decompressed, Reader};
use super::json::{GltfResult, JsonCursor, integer};

pub(super) const EXTENSION: &str = "KHR_draco_mesh_compression";

/// Gives the reader the data of a compressed primitive's accessors. It leaves any other primitive alone.
pub(super) fn decode(reader: &mut Reader, primitive: &JsonCursor) -> GltfResult<()> {
    let extension = primitive.get("extensions").get(EXTENSION);
    let attributes = primitive.get("attributes");
    // A file may also hold the data plainly, for readers without Draco.
    if !extension.exists() || reader.lookup("accessors", &attributes.get("POSITION"))?.get("bufferView").exists() {
        return Ok(());
    }
    let bytes = reader.view(&extension.get("bufferView"))?;
    let limit = reader.options.limits.file_bytes;
    // The decoder's own tables take several times the size of a face.
    let limits = DecodeLimits::default().with_max_decoded_bytes(limit as u64).with_max_faces(limit as u64 / 100);
    let mut buffer = DecoderBuffer::new(&bytes).with_limits(limits.with_max_points(limit as u64 / 100));
    let mut mesh = draco_core::Mesh::new();
    MeshDecoder::new().decode(&mut buffer, &mut mesh).map_err(|error| match error.kind() {
        ErrorKind::LimitExceeded => exceeded(&extension.error("decodes to a size that").message, "file_bytes", limit),
        _ => extension.error(format!("holds damaged compressed data: {error}")),
    })?;

    reader.count_memory(&extension, mesh.num_faces(), size_of::<[u32; 3]>())?;
    let indices = mesh.faces().iter().flatten().map(|point| point.0).collect_vec();
    reader.set_decompressed(primitive.get("indices").integer()?, Decompressed::Indices(indices));
    let ids = extension.get("attributes");
    for (name, id) in ids.value.as_object().into_iter().flatten().filter(|(name, _)| attributes.get(name).exists()) {
        let attribute = integer(id).and_then(|id| mesh.attribute_by_unique_id(id as u32));
        let attribute = attribute.ok_or_else(|| ids.get(name).error("is no attribute of the compressed data"))?;
        let width = usize::from(attribute.num_components());
        reader.count_memory(&extension, mesh.num_points(), width * size_of::<f32>())?;
        let numbers = attribute.read_f32s(mesh.num_points(), width);
        reader.set_decompressed(attributes.get(name).integer()?, Decompressed::Numbers(numbers));
    }
    Ok(())
}
