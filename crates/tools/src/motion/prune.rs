//! Leaves out the poses that a database can neither choose nor play.

use std::ops::Range;

use kinerig_anim::CollectVec;
use kinerig_playback::matching::{DatabaseClip, PoseMetadata, PoseUsage};

/// A stretch of a clip, which becomes a clip of its own.
pub(super) struct Piece {
    pub clip: usize,
    pub poses: Range<usize>,
}

/// Every clip, whole.
pub(super) fn whole(clips: &[DatabaseClip]) -> Vec<Piece> {
    clips.iter().enumerate().map(|(clip, whole)| Piece { clip, poses: 0..whole.poses }).collect_vec()
}

/// The clip that playback goes on into from the end of this one.
fn successor(clips: &[DatabaseClip], clip: usize) -> Option<usize> {
    if clips[clip].is_loop { Some(clip) } else { clips[clip].follow_up }
}

/// For each clip, whether each of its poses can be chosen, or can be reached by playing on from one that can.
fn reachable(clips: &[DatabaseClip], marks: &[&[PoseMetadata]]) -> Vec<Vec<bool>> {
    let mut reached = vec![Vec::new(); clips.len()];
    let mut is_entered = vec![false; clips.len()];
    let mut pending = (0..clips.len()).collect_vec();
    while let Some(clip) = pending.pop() {
        let mut is_playing = is_entered[clip];
        reached[clip].clear();
        for mark in marks[clip] {
            is_playing = mark.usage == PoseUsage::Free || (is_playing && mark.usage != PoseUsage::Excluded);
            reached[clip].push(is_playing);
        }
        if let Some(next) = successor(clips, clip).filter(|&next| is_playing && !is_entered[next]) {
            is_entered[next] = true;
            pending.push(next);
        }
    }
    reached
}

/// The stretches that can play. A clip and its mirror share their joints, so they are cut alike.
pub(super) fn playable(clips: &[DatabaseClip], mut marks: &[PoseMetadata]) -> Vec<Piece> {
    let marks = clips.iter().map(|clip| marks.split_off(..clip.poses).unwrap_or_default()).collect_vec();
    let mut reached = reachable(clips, &marks);
    for (mirror, clip) in clips.iter().enumerate() {
        if let Some(original) = clip.mirror_of {
            reached[original] = reached[original].iter().zip(&reached[mirror]).map(|(a, b)| a | b).collect_vec();
        }
    }
    let mut pieces = Vec::new();
    for (index, clip) in clips.iter().enumerate() {
        let mut start = 0;
        for run in reached[clip.mirror_of.unwrap_or(index)].chunk_by(PartialEq::eq) {
            if run[0] && run.len() > 1 {
                pieces.push(Piece { clip: index, poses: start..start + run.len() });
            }
            start += run.len();
        }
    }
    pieces
}

/// The clips that the pieces become. Each keeps its name and its times in the source.
pub(super) fn clips_of(pieces: &[Piece], clips: &[DatabaseClip]) -> Vec<DatabaseClip> {
    let find = |clip: usize, start: usize| {
        pieces.binary_search_by_key(&(clip, start), |piece| (piece.clip, piece.poses.start)).ok()
    };
    let clip_of = |piece: &Piece| {
        let whole = &clips[piece.clip];
        let next = if piece.poses.len() == whole.poses { whole.follow_up } else { successor(clips, piece.clip) };
        DatabaseClip {
            poses: piece.poses.len(),
            from: whole.from + piece.poses.start as f32 * whole.interval,
            is_loop: whole.is_loop && piece.poses.len() == whole.poses,
            mirror_of: whole.mirror_of.and_then(|original| find(original, piece.poses.start)),
            follow_up: next.filter(|_| piece.poses.end == whole.poses).and_then(|next| find(next, 0)),
            ..whole.clone()
        }
    };
    pieces.iter().map(clip_of).collect_vec()
}
