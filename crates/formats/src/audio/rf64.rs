//! RF64 and BW64, the WAV files of 64-bit sizes that field recorders write. symphonia reads only RIFF.

use std::fs::File;
use std::io;
use std::io::{Cursor, Read, Seek, SeekFrom};

use symphonia::core::io::{MediaSource, ReadOnlySource};

/// A file as symphonia can read it: an RF64 gets the header of a plain WAV, and any other stays as it is.
pub(super) fn as_riff(mut file: File) -> io::Result<Box<dyn MediaSource>> {
    /// More than any format chunk needs.
    const MAX_FORMAT: u64 = 1024;
    let mut header = Vec::new();
    file.by_ref().take(12).read_to_end(&mut header)?;
    if !(header.starts_with(b"RF64") || header.starts_with(b"BW64")) {
        return file.rewind().map(|()| Box::new(file) as _);
    }
    // The largest size means an unknown one.
    let mut header = [*b"RIFF", u32::MAX.to_le_bytes(), *b"WAVE"].concat();
    let mut long_size = None;
    loop {
        let mut chunk = [[0; 4]; 2];
        file.read_exact(chunk.as_flattened_mut())?;
        let size = u32::from_le_bytes(chunk[1]);
        let next = file.stream_position()? + u64::from(size).next_multiple_of(2);
        match &chunk[0] {
            b"ds64" => {
                let mut sizes = [[0; 8]; 2];
                file.read_exact(sizes.as_flattened_mut())?;
                long_size = Some(u64::from_le_bytes(sizes[1]));
            }
            b"fmt " if header.len() == 12 => {
                header.extend(chunk.as_flattened());
                file.by_ref().take(u64::from(size).next_multiple_of(2).min(MAX_FORMAT)).read_to_end(&mut header)?;
            }
            b"data" => {
                // A writer to a pipe leaves the long size at 0.
                let size =
                    if size == u32::MAX { long_size.filter(|&size| size > 0).unwrap_or(u64::MAX) } else { size.into() };
                header.extend([*b"data", u32::try_from(size).unwrap_or(u32::MAX).to_le_bytes()].as_flattened());
                return Ok(Box::new(ReadOnlySource::new(Cursor::new(header).chain(file.take(size)))));
            }
            _ => {}
        }
        file.seek(SeekFrom::Start(next))?;
    }
}
