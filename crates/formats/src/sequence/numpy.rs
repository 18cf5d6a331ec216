//! NumPy's `.npy` and `.npz` files. An array's shape and type say what it is.
//!
//! `npyz` refuses the shapes that Python 2 wrote, such as `(8L, 3L)`, panics in a debug build on a shape whose size
//! overflows, and adds a parser generator to every cold build.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use glam::Vec3;
use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits};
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
        points.map(|point| Vec3::from([0, 1, 2].map(|axis| self.get(3 * point + axis) as f32))).collect()
    }

    /// The array's role and its data, or `None` if it is no part of a mesh.
    fn shapes(&self) -> Option<(&'static str, Shapes)> {
        Some(match (self.kind, &self.shape[..]) {
            (b'f', &[frames, count @ (1..), 3]) => {
                let frames = (0..frames).map(|frame| self.points(frame * count..(frame + 1) * count)).collect();
                ("frames", Shapes { frames, ..Shapes::default() })
            }
            (b'f', &[count, 3]) => ("rest mesh", Shapes { rest: self.points(0..count), ..Shapes::default() }),
            (b'i' | b'u', &[faces, corners @ (3 | 4)]) => {
                let corner = |index: usize| Some(self.get(index)).filter(|x| *x >= 0.0).map_or(u32::MAX, |x| x as u32);
                let fan = |face: usize| (2..corners).map(move |i| [0, i - 1, i].map(|at| corner(face * corners + at)));
                ("faces", Shapes { triangles: (0..faces).flat_map(fan).collect(), ..Shapes::default() })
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
