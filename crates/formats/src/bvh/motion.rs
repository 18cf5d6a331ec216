//! The MOTION section.

use glam::{DQuat, Quat, Vec3};
use kinerig_anim::limits::exceeded;
use kinerig_anim::{CollectVec, Diagnostic, Interpolation, Joint, Limits, Result, Track, TrackTarget, portable};

use super::hierarchy::{Channel, Kind};
use super::tokenizer::Tokenizer;
use crate::euler::turn;

/// The tracks of the section after the word `MOTION`; none if it has no frames.
pub(super) fn read(
    tokenizer: &mut Tokenizer,
    joints: &[Joint],
    channels: &[Channel],
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Track>> {
    // As keys, a joint's three channels take a time and up to four floats.
    let frame_bytes = 20 * channels.chunk_by(|a, b| (a.joint, a.kind) == (b.joint, b.kind)).count().max(1);
    let max_frames = limits.file_bytes / frame_bytes;
    let too_many = |frames: &dyn std::fmt::Display| {
        exceeded(&format!("the data of {frames} frames"), "file_bytes", limits.file_bytes)
    };

    tokenizer.expect("Frames")?;
    tokenizer.take(":");
    let claimed = tokenizer.number("the number of frames")?;
    let at_frame_count = tokenizer.clone();
    if claimed > max_frames as f64 {
        let note = "the header claims this count; if it is wrong, correct it";
        return Err(at_frame_count.locate(too_many(&claimed)).with_note(note).into());
    }
    if !tokenizer.take("FrameTime") {
        tokenizer.expect("Frame")?;
        tokenizer.expect("Time")?;
    }
    tokenizer.take(":");
    let frame_time = tokenizer.number("the seconds from frame to frame")?;
    let at_frame_time = tokenizer.clone();

    let numbers = read_rows(tokenizer, channels.len(), claimed)?;
    let frames = numbers.len().checked_div(channels.len()).unwrap_or(0);
    if frames > max_frames {
        return Err(at_frame_count.locate(too_many(&frames)).into());
    }
    if frames > 1 && !(frame_time > 0.0 && ((frame_time * frames as f64) as f32).is_finite()) {
        let problem = Diagnostic::error("the frame time is not a usable positive number of seconds");
        return Err(at_frame_time.locate(problem).with_help("30 frames a second is `Frame Time: 0.0333333`").into());
    }
    if frames > 1 && frame_time > limits.frame_seconds as f64 {
        let problem = exceeded(&format!("the frame time of {frame_time} s"), "frame_seconds", limits.frame_seconds);
        let note = format!("{frame_time} frames a second is `Frame Time: {}`", (1.0 / frame_time) as f32);
        return Err(at_frame_time.locate(problem).with_note(note).into());
    }
    if frames == 0 && claimed > 0.0 && !channels.is_empty() {
        return Err(at_frame_time
            .locate(Diagnostic::error("the file is cut off: it ends before its first frame"))
            .into());
    }
    if frames as f64 != claimed && !channels.is_empty() {
        let message = format!("the header claims {claimed} frames, but the file has {frames}, which are all used");
        warnings.push(at_frame_count.locate(Diagnostic::warning(message)));
    }
    let times: Vec<f32> = (0..frames).map(|frame| (frame as f64 * frame_time) as f32).collect_vec();
    if frames == 0 { Ok(Vec::new()) } else { tracks(joints, channels, &numbers, &times) }
}

/// Whole frames of `width` numbers. A frame is a line, unless all are wrapped and add up to the `claimed` count.
fn read_rows(tokenizer: &mut Tokenizer, width: usize, claimed: f64) -> Result<Vec<f32>, Diagnostic> {
    let mut numbers = Vec::new();
    let mut first_bad_row = None;
    let mut row_spans_frames = false;
    let mut lines = 0;
    tokenizer.skip_blanks();
    while !tokenizer.at_end() {
        let start = numbers.len();
        numbers.push(tokenizer.number("a number")? as f32);
        let line = tokenizer.clone();
        while !tokenizer.skip_blanks() && !tokenizer.at_end() {
            numbers.push(tokenizer.number("a number")? as f32);
        }
        let count = numbers.len() - start;
        if count != width {
            first_bad_row.get_or_insert((line, count, lines, tokenizer.at_end()));
            row_spans_frames |= start % width.max(1) + count > width;
        }
        lines += 1;
    }
    let Some((line, count, frames_before, is_last)) = first_bad_row else { return Ok(numbers) };
    if numbers.len() as f64 == claimed * width as f64 && (!row_spans_frames || lines == 1) {
        return Ok(numbers);
    }
    Err(line.locate(if is_last && count < width {
        Diagnostic::error(format!("the file is cut off: its last frame has {count} of {width} numbers"))
            .with_help(format!("export it again, or delete this line to keep the {frames_before} frames before it"))
    } else {
        Diagnostic::error(format!("this frame has {count} numbers, but the hierarchy has {width} channels"))
    }))
}

fn tracks(joints: &[Joint], channels: &[Channel], numbers: &[f32], times: &[f32]) -> Result<Vec<Track>> {
    let mut tracks = Vec::new();
    let mut first_column = 0;
    for own in channels.chunk_by(|a, b| a.joint == b.joint) {
        let joint = own[0].joint;
        for kind in [Kind::Position, Kind::Rotation, Kind::Scale] {
            let columns: Vec<(usize, usize)> = (own.iter().zip(first_column..))
                .filter(|(channel, _)| channel.kind == kind)
                .map(|(channel, column)| (channel.axis, column))
                .collect_vec();
            if columns.is_empty() {
                continue;
            }
            let rows = numbers.chunks(channels.len());
            let (target, values) = match kind {
                Kind::Position => {
                    (TrackTarget::Translation(joint), vectors(rows, &columns, joints[joint].rest.translation()))
                }
                Kind::Rotation => (TrackTarget::Rotation(joint), rotations(rows, &columns)),
                Kind::Scale => (TrackTarget::Scale(joint), vectors(rows, &columns, Vec3::ONE)),
            };
            tracks.push(Track::new(target, Interpolation::Linear, times.to_vec(), values)?);
        }
        first_column += own.len();
    }
    Ok(tracks)
}

/// For each row, `rest` with the components that `columns` (axis and column) replace.
fn vectors<'a>(rows: impl Iterator<Item = &'a [f32]>, columns: &[(usize, usize)], rest: Vec3) -> Vec<f32> {
    rows.flat_map(|row| {
        let mut vector = rest.to_array();
        columns.iter().for_each(|&(axis, column)| vector[axis] = row[column]);
        vector
    })
    .collect_vec()
}

/// For each row, the product of the turns in `columns` (axis and column), so that the last acts first.
fn rotations<'a>(rows: impl Iterator<Item = &'a [f32]>, columns: &[(usize, usize)]) -> Vec<f32> {
    let mut previous = Quat::IDENTITY;
    rows.flat_map(|row| {
        let axis_rotations = columns.iter().map(|&(axis, column)| turn(axis, f64::from(row[column]).to_radians()));
        let rotation = axis_rotations.product::<DQuat>().as_quat();
        previous = if portable::dot(rotation, previous) < 0.0 { -rotation } else { rotation };
        previous.to_array()
    })
    .collect_vec()
}
