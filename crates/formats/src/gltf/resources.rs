//! The buffers and images that a glTF refers to by URI.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, MapEach};
use percent_encoding::percent_decode_str;

use super::json::{GltfResult, JsonCursor};
use super::meshopt;
use crate::gltf_source::Resources;
use crate::image::media_type;
use crate::options::LoadOptions;

impl Resources {
    pub(super) fn load(
        root: &JsonCursor,
        mut binary: Option<&[u8]>,
        folder: Option<&Path>,
        options: &LoadOptions,
        warnings: &mut Vec<Diagnostic>,
    ) -> GltfResult<Self> {
        let mut loader = Loader { folder, options, loaded_bytes: 0, files: Vec::new() };
        let buffers = root.get("buffers").items()?.map(|buffer| loader.buffer(&buffer, binary.take()));
        let buffers = buffers.collect::<GltfResult<_>>()?;
        let mut images = Vec::new();
        for image in root.get("images").items()? {
            let loaded = image.get("uri").if_present().map(|uri| loader.image(&uri)).transpose();
            loader.check_total()?;
            images.push(loaded.unwrap_or_else(|error| {
                warnings.push(Diagnostic::warning(error.message).with_note("the model loads without this image"));
                None
            }));
        }
        Ok(Self { buffers, images, files: loader.files })
    }
}

struct Loader<'a> {
    folder: Option<&'a Path>,
    options: &'a LoadOptions,
    loaded_bytes: usize,
    files: Vec<PathBuf>,
}

impl Loader<'_> {
    fn buffer(&mut self, buffer: &JsonCursor, binary: Option<&[u8]>) -> GltfResult<Option<Vec<u8>>> {
        let length = buffer.get("byteLength").integer()?;
        let is_fallback = meshopt::extension(buffer).is_some_and(|extension| extension.value["fallback"] == true);
        let mut bytes = match (buffer.get("uri").if_present(), binary) {
            (Some(uri), _) => match self.resolve(&uri) {
                Err(_) if is_fallback => return self.check_total().map(|()| None),
                loaded => loaded?,
            },
            (None, Some(binary)) if !is_fallback => binary.to_vec(),
            (None, _) => return Ok(None),
        };
        if bytes.len() < length {
            return Err(buffer.error(format!("is cut off: it needs {length} bytes and has {}", bytes.len())));
        }
        bytes.truncate(length);
        Ok(Some(bytes))
    }

    fn image(&mut self, uri: &JsonCursor) -> GltfResult<Vec<u8>> {
        let bytes = self.resolve(uri)?;
        media_type(&bytes).map(|_| bytes).ok_or_else(|| uri.error("leads to no image format that glTF allows"))
    }

    fn resolve(&mut self, uri: &JsonCursor) -> GltfResult<Vec<u8>> {
        let text = uri.text()?.unwrap_or_default();
        let bytes = match text.split_once(':') {
            Some((scheme, data)) if scheme.eq_ignore_ascii_case("data") => {
                decode_data(data).ok_or_else(|| uri.error("is a damaged data URI"))?
            }
            Some((_, rest)) if rest.starts_with("//") => {
                return Err(uri.error(format!("is the URL `{text}`, and no URL is ever fetched")));
            }
            _ => self.file(text).map_err(|cause| uri.error(format!("names `{text}`: {cause}")))?,
        };
        self.loaded_bytes = self.loaded_bytes.saturating_add(bytes.len());
        self.check_total().map(|()| bytes)
    }

    fn file(&mut self, uri: &str) -> Result<Vec<u8>, String> {
        let folder = self.folder.ok_or("a model in memory has no folder to look in")?;
        let path = locate(uri, folder, self.options)?;
        self.files.push(path.clone());
        self.options.read(&path).map_err(|error| error.diagnostics()[0].message.clone())
    }

    fn check_total(&self) -> GltfResult<()> {
        if self.loaded_bytes > self.options.limits.file_bytes {
            return Err(exceeded("the size of the buffers and images", "file_bytes", self.options.limits.file_bytes));
        }
        Ok(())
    }
}

/// The file that a URI names, if the model may read it.
pub(super) fn locate(uri: &str, folder: &Path, options: &LoadOptions) -> Result<PathBuf, String> {
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    // Exporters also forget to escape, and write Windows separators.
    let candidates = [&*decoded, uri, &decoded.replace('\\', "/")].map_each(|spelling| folder.join(spelling));
    options.find(&candidates, folder)
}

/// The bytes of an RFC 2397 URI, given what follows `data:`.
fn decode_data(data: &str) -> Option<Vec<u8>> {
    let (header, payload) = data.split_once(',')?;
    let mut payload: Vec<u8> = percent_decode_str(payload).collect_vec();
    if !header.ends_with(";base64") {
        return Some(payload);
    }
    payload.retain(|byte| *byte != b'=' && !byte.is_ascii_whitespace());
    STANDARD_NO_PAD.decode(payload).ok()
}
