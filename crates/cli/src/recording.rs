//! Recordings, as `run` writes them and `inspect` replays them.

use std::path::Path;

use kinerig_anim::{Diagnostic, Result};
use kinerig_formats::{portable_path, read_bytes, write_whole};
use kinerig_host::Rig;
use kinerig_host::recording::{Recording, Replay};
use serde_json::json;

use crate::session::{Report, Session, counted};

pub fn write(path: &Path, mut recording: Recording, model: &Path, session: &Session) -> Result<()> {
    recording.model = Some(portable_path(path, model));
    let frames = recording.frames();
    if frames.start > 0 {
        let warning = Diagnostic::warning(format!("the recording lacks the first {} frames", frames.start));
        session.warn(&[warning.with_help("it holds half of the `file_bytes` limit, which `--limit` raises")]);
    }
    write_whole(path, |out| out.write_all(&recording.to_bytes()))?;
    session.say(format_args!("wrote {}: a recording of {}", path.display(), counted(frames.count(), "frame")));
    Ok(())
}

/// Fails if this release made the recording and a frame replays to other bits.
pub fn inspect(path: &Path, session: &Session) -> Result<Report> {
    let recording = Recording::parse(&path.to_string_lossy(), &read_bytes(session.input(path), &session.limits)?)?;
    let document = recording.document(&session.limits)?;
    let mut options = recording.bind_options();
    options.limits = session.limits.clone();
    let rig = Rig::bind(&document, recording.skeleton(), &options)?;
    let mut replay = Replay::new(&recording, &rig)?;
    let frames = recording.frames();
    frames.clone().try_for_each(|frame| replay.seek(frame))?;
    let outcome = match replay.first_difference() {
        None => "It replays to the same bits.".to_owned(),
        Some(frame) if recording.is_from_this_release() => {
            session.fail();
            format!("Its replay differs, first in frame {frame}.")
        }
        Some(frame) => {
            format!("Its replay differs, first in frame {frame}. Another release made it, whose methods may differ.")
        }
    };
    let start = recording.times().next().unwrap_or(0.0);
    let end = replay.time();
    let count = recording.times().len();
    let operators = rig.operators().len();
    let text = format!(
        "a recording of {}, from {start:.2} s to {end:.2} s, of a rig with {} on {}\n{outcome}\n",
        counted(count, "frame"),
        counted(operators, "operator"),
        counted(rig.host_joints(), "joint"),
    );
    let json = json!({
        "kind": "recording",
        "first_frame": frames.start,
        "frames": count,
        "times": [start, end],
        "operators": operators,
        "model": recording.model,
        "bookmark": recording.bookmark,
        "from_this_release": recording.is_from_this_release(),
        "first_difference": replay.first_difference(),
    });
    Ok(Report { text, json })
}
