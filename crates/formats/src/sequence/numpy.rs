//! NumPy's `.npy` and `.npz` files. An array's shape and type say what it is.
//!
//! `npyz` refuses the shapes that Python 2 wrote, such as `(8L, 3L)`, panics in a debug build on a shape whose size
//! overflows, and adds a parser generator to every cold build.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use glam::Vec3;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Limits, MapEach};
use rawzip::{CompressionMethod, ZipArchive};

use super::shapes::Shapes;

struct Array<'a> {
    shape: Vec<usize>,
    kind: u8,
    size: usize,
    is_big_endian: bool,
    is_column_major: bool,
    data: &'a [u8],
}

impl<'a> Array<'a> {
    /// `None` if its elements are not integers of 2 to 8 bytes, or floats of 4 or 8.
    fn parse(bytes: &'a [u8]) -> Result<Option<Self>, Diagnostic> {
        let damaged = || Diagnostic::error("the NumPy array is damaged or cut off");
        let (length, rest) = match bytes.strip_prefix(b"\x93NUMPY").ok_or_else(damaged)? {
            [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
            _ => return Err(damaged()),
        };
        let (header, data) = rest.split_at_checked(length as usize).ok_or_else(damaged)?;
        let header = String::from_utf8_lossy(header).replace([' ', 'L'], "").replace('"', "'");
        let between = |start: &str, end: char| header.split_once(start)?.1.split(end).next();
        let Some(&[order, kind @ (b'f' | b'i' | b'u'), size @ (b'2' | b'4' | b'8')]) =
            between("'descr':'", '\'').map(str::as_bytes)
        else {
            return Ok(None);
        };
        let dimensions = between("'shape':(", ')').ok_or_else(damaged)?.split_terminator(',');
        let shape: Vec<usize> = dimensions.map(str::parse).collect::<Result<_, _>>().map_err(|_| damaged())?;
        let size = usize::from(size - b'0');
        if shape.iter().try_fold(size, |bytes, &length| bytes.checked_mul(length)) != Some(data.len()) {
            return Err(Diagnostic::error(format!(
                "the array claims the shape {shape:?}, but has {} bytes",
                data.len()
            )));
        }
        let is_column_major = header.contains("'fortran_order':True");
        Ok((kind != b'f' || size > 2).then_some(Self {
            shape,
            kind,
            size,
            is_big_endian: order == b'>',
            is_column_major,
            data,
        }))
    }

    /// The element at a row-major index.
    fn get(&self, mut index: usize) -> f64 {
        if self.is_column_major {
            let mut remaining = index;
            index = self.shape.iter().rev().fold(0, |transposed, length| {
                let coordinate = remaining % length;
                remaining /= length;
                transposed * length + coordinate
            });
        }
        let mut bytes = [0; 8];
        bytes[..self.size].copy_from_slice(&self.data[index * self.size..][..self.size]);
        if self.is_big_endian {
            bytes[..self.size].reverse();
        }
        let bits = u64::from_le_bytes(bytes);
        let unused_bits = 64 - 8 * self.size;
        match (self.kind, self.size) {
            (b'f', 4) => f32::from_bits(bits as u32).into(),
            (b'f', _) => f64::from_bits(bits),
            (b'i', _) => ((bits << unused_bits).cast_signed() >> unused_bits) as f64,
            _ => bits as f64,
        }
    }

    fn points(&self, points: std::ops::Range<usize>) -> Vec<Vec3> {
        points.map(|point| Vec3::from([0, 1, 2].map_each(|axis| self.get(3 * point + axis) as f32))).collect_vec()
    }

    /// The array's role and its data, or `None` if it is no part of a mesh.
    fn shapes(&self) -> Option<(&'static str, Shapes)> {
        Some(match (self.kind, &self.shape[..]) {
            (b'f', &[frames, count @ (1..), 3]) => {
                let frames = (0..frames).map(|frame| self.points(frame * count..(frame + 1) * count)).collect_vec();
                ("frames", Shapes { frames, ..Shapes::default() })
            }
            (b'f', &[count, 3]) => ("rest mesh", Shapes { rest: self.points(0..count), ..Shapes::default() }),
            (b'i' | b'u', &[faces, corners @ (3 | 4)]) => {
                let corner = |index: usize| Some(self.get(index)).filter(|x| *x >= 0.0).map_or(u32::MAX, |x| x as u32);
                let fan =
                    |face: usize| (2..corners).map(move |i| [0, i - 1, i].map_each(|at| corner(face * corners + at)));
                ("faces", Shapes { triangles: (0..faces).flat_map(fan).collect_vec(), ..Shapes::default() })
            }
            _ => return None,
        })
    }
}

const EXPECTED: &str = "frames are floats of the shape F × V × 3, a rest mesh V × 3, and faces integers of T × 3";

pub(super) fn read_npy(bytes: &[u8]) -> Result<Shapes, Diagnostic> {
    let found = Array::parse(bytes)?.and_then(|array| array.shapes()).filter(|(role, _)| *role != "faces");
    found.map(|(_, shapes)| shapes).ok_or_else(|| Diagnostic::error("the array holds no vertices").with_help(EXPECTED))
}

/// With a `key`, the vertices come from that array alone.
pub(super) fn read_npz(bytes: &[u8], key: Option<&str>, limits: &Limits) -> Result<Shapes, Diagnostic> {
    let damaged =
        |error: &dyn std::fmt::Display| Diagnostic::error(format!("the archive is damaged or cut off: {error}"));
    let archive = ZipArchive::from_slice(bytes).map_err(|error| damaged(&error))?;
    let mut all = Shapes::default();
    let mut names = Vec::<(&str, String)>::new();
    let mut remaining = limits.file_bytes;
    for header in archive.entries() {
        let header = header.map_err(|error| damaged(&error))?;
        let name = String::from_utf8_lossy(header.file_path().as_ref()).trim_end_matches(".npy").to_owned();
        let entry = archive.get_entry(header.wayfinder()).map_err(|error| damaged(&error))?;
        let content: Box<dyn Read> = match header.compression_method() {
            _ if header.flags().is_encrypted() => return Err(Diagnostic::error(format!("`{name}` needs a password"))),
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            other => {
                let error = Diagnostic::error(format!("`{name}` is compressed by method {other}"));
                return Err(error.with_help("save it with `numpy.savez` or `numpy.savez_compressed`"));
            }
        };
        let mut data = Vec::new();
        let mut content = entry.verifying_reader(content).take((remaining as u64).saturating_add(1));
        content.read_to_end(&mut data).map_err(|error| damaged(&error))?;
        remaining = remaining
            .checked_sub(data.len())
            .ok_or_else(|| exceeded("the archive's data", "file_bytes", limits.file_bytes))?;
        let found =
            Array::parse(&data).map_err(|error| error.with_note(format!("in `{name}`")))?.and_then(|a| a.shapes());
        let Some((role, part)) = found.filter(|(role, _)| *role == "faces" || key.is_none_or(|key| key == name)) else {
            continue;
        };
        if let Some((_, other)) = names.iter().find(|(taken, _)| *taken == role) {
            let error = Diagnostic::error(format!("both `{other}` and `{name}` could be the {role}"));
            return Err(error.with_help(format!("name the vertices' array after the file, as in `FILE.npz:{other}`")));
        }
        names.push((role, name));
        all.rest.extend(part.rest);
        all.triangles.extend(part.triangles);
        all.frames.extend(part.frames);
    }
    if all.rest.is_empty() && all.frames.is_empty() {
        let named = key.map(|key| format!(" named `{key}`")).unwrap_or_default();
        return Err(Diagnostic::error(format!("the archive has no array of vertices{named}")).with_help(EXPECTED));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const POINTS: [Vec3; 2] = [Vec3::new(1.0, 2.0, 3.0), Vec3::new(4.0, 5.0, -6.5)];

    /// Version 1.0 of the format.
    fn npy(header: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
        let length = (header.len() as u16).to_le_bytes();
        b"\x93NUMPY\x01\x00".iter().chain(&length).chain(header.as_bytes()).copied().chain(data).collect()
    }

    fn rest() -> Vec<u8> {
        let data = POINTS.iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes);
        npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }", data)
    }

    /// An archive that holds `rest()` under each name.
    fn npz(names: &[&str], method: CompressionMethod) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
        for name in names {
            let (mut entry, config) = archive.new_file(name).compression_method(method).start().unwrap();
            let encoder: Box<dyn Write> = match method {
                CompressionMethod::DEFLATE => {
                    Box::new(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::default()))
                }
                _ => Box::new(&mut entry),
            };
            let mut writer = config.wrap(encoder);
            writer.write_all(&rest()).unwrap();
            let (encoder, descriptor) = writer.finish().unwrap();
            drop(encoder);
            entry.finish(descriptor).unwrap();
        }
        archive.finish().unwrap();
        bytes
    }

    fn npz_error(bytes: &[u8], limits: &Limits) -> String {
        read_npz(bytes, None, limits).unwrap_err().message
    }

    #[test]
    fn byte_order_precision_and_layout_give_the_same_points() {
        let columns = [1.0, 4.0, 2.0, 5.0, 3.0, -6.5].into_iter().flat_map(f64::to_be_bytes);
        let other = npy("{'descr': '>f8', 'fortran_order': True, 'shape': (2L, 3L), }", columns);
        assert_eq!(read_npy(&rest()).unwrap().rest, POINTS);
        assert_eq!(read_npy(&other).unwrap().rest, POINTS);
    }

    #[test]
    fn a_shape_that_the_data_does_not_fill_is_refused() {
        for shape in ["(3, 3)", "(18446744073709551615, 3)"] {
            let bytes = npy(&format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}"), [0; 24]);
            assert!(read_npy(&bytes).unwrap_err().message.contains("claims the shape"), "{shape}");
        }
    }

    #[test]
    fn an_archive_is_read_stored_or_deflated() {
        for method in [CompressionMethod::STORE, CompressionMethod::DEFLATE] {
            assert_eq!(read_npz(&npz(&["a.npy"], method), None, &Limits::default()).unwrap().rest, POINTS);
        }
    }

    #[test]
    fn two_arrays_of_vertices_need_a_key() {
        let bytes = npz(&["a.npy", "b.npy"], CompressionMethod::STORE);
        assert_eq!(npz_error(&bytes, &Limits::default()), "both `a` and `b` could be the rest mesh");
        assert_eq!(read_npz(&bytes, Some("b"), &Limits::default()).unwrap().rest, POINTS);
    }

    #[test]
    fn an_archive_that_cannot_be_trusted_is_refused_with_the_cause() {
        let mut limits = Limits::default();
        let whole = npz(&["a.npy"], CompressionMethod::STORE);
        for length in 0..whole.len() {
            assert!(npz_error(&whole[..length], &limits).contains("cut off"), "{length}");
        }
        let mut flipped = whole.clone();
        let last_float = whole.windows(4).position(|bytes| bytes == (-6.5f32).to_le_bytes()).unwrap();
        flipped[last_float] ^= 1;
        assert!(npz_error(&flipped, &limits).contains("damaged"));
        assert!(npz_error(&npz(&["a.npy"], CompressionMethod::BZIP2), &limits).contains("compressed by"));
        limits.file_bytes = rest().len() - 1;
        assert!(npz_error(&whole, &limits).contains("file_bytes"));
    }
}
