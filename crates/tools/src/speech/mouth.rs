//! Coarticulation: each shape reaches into its neighbours by its dominance (Cohen and Massaro 1993). A closure of the
//! lips is laid over the result, so no neighbour weakens it.

use kinerig_anim::LOUDNESS;
use kinerig_voice::RATE;

use super::sounds::Phone;
use super::table::{VisemeWeights, Visemes};

const CLOSED: usize = 1;
/// For each viseme: how strongly it holds against its neighbours, and the seconds in which it comes and goes. The lips
/// round early, and the tongue's consonants hardly move the jaw.
const DOMINANCE: [(f32, f32); LOUDNESS] = [
    (1.0, 0.12),
    (0.05, 0.06),
    (4.0, 0.07),
    (2.0, 0.07),
    (0.6, 0.08),
    (0.4, 0.08),
    (2.0, 0.09),
    (1.5, 0.08),
    (0.6, 0.08),
    (1.0, 0.09),
    (1.0, 0.1),
    (1.0, 0.1),
    (1.0, 0.1),
    (1.2, 0.13),
    (1.5, 0.14),
];
/// The seconds in which the lips close or part.
const CLOSING: f64 = 0.05;

struct Gesture {
    shape: VisemeWeights,
    start: f64,
    end: f64,
}

fn gestures(phones: &[Phone], visemes: &Visemes) -> Vec<Gesture> {
    let mut gestures = Vec::new();
    let mut time = -1.0;
    let rest = |start, end| Gesture { shape: std::array::from_fn(|viseme| f32::from(viseme == 0)), start, end };
    for (index, Phone { name, start, end }) in phones.iter().enumerate() {
        if *start > time + 1e-3 {
            gestures.push(rest(time, *start));
        }
        let mut shapes = visemes.shapes(name).unwrap_or_default();
        if shapes.is_empty() {
            let next = phones
                .get(index + 1)
                .filter(|next| next.start < end + 1e-3)
                .and_then(|next| visemes.shapes(&next.name));
            let borrowed = next.and_then(|next| next.first().copied()).filter(|next| next[CLOSED] == 0.0);
            shapes.push(borrowed.or(gestures.last().map(|last| last.shape)).unwrap_or(rest(0.0, 0.0).shape));
        }
        // The first part of a diphthong is the longer.
        let time_of = |part: usize| {
            start + (end - start) * if part == 0 { 0.0 } else { (part as f64 + 0.5) / (shapes.len() as f64 + 0.5) }
        };
        gestures.extend(shapes.iter().enumerate().map(|(part, &shape)| Gesture {
            shape,
            start: time_of(part),
            end: time_of(part + 1),
        }));
        time = *end;
    }
    gestures.push(rest(time, f64::MAX));
    gestures
}

/// Visits the frames of a plateau that rises and falls in `ramp` seconds outside it, each with its height.
fn plateau([start, end]: [f64; 2], ramp: f64, frames: usize, mut visit: impl FnMut(usize, f32)) {
    let smooth = |x: f64| x.clamp(0.0, 1.0) * x.clamp(0.0, 1.0) * (3.0 - 2.0 * x.clamp(0.0, 1.0));
    let frame = |time: f64| ((time * f64::from(RATE)).ceil() as usize).min(frames);
    for frame in frame(start - ramp)..frame(end + ramp) {
        let time = frame as f64 / f64::from(RATE);
        visit(frame, (smooth((time - start) / ramp + 1.0) * smooth((end - time) / ramp + 1.0)) as f32);
    }
}

/// The phones are in order, and do not overlap.
pub(super) fn shapes(phones: &[Phone], visemes: &Visemes, frames: usize) -> Vec<VisemeWeights> {
    let mut shapes = vec![[0.0; LOUDNESS]; frames];
    let mut closure = vec![0f32; frames];
    for Gesture { shape, start, end } in gestures(phones, visemes) {
        let main =
            (0..LOUDNESS).rev().max_by(|&a, &b| (shape[a] * a.min(1) as f32).total_cmp(&(shape[b] * b.min(1) as f32)));
        let (dominance, ramp) = DOMINANCE[main.unwrap_or(0)];
        plateau([start + 0.5 * f64::from(ramp), end - 0.5 * f64::from(ramp)], ramp.into(), frames, |frame, height| {
            shapes[frame].iter_mut().zip(shape).for_each(|(sum, weight)| *sum += weight * height * dominance);
        });
        if shape[CLOSED] > 0.0 {
            // A plosive ends with its burst, when the lips have parted.
            let held = [start + 0.01, (end - (0.25 * (end - start)).min(0.025)).max(start + 0.02)];
            plateau(held, CLOSING, frames, |frame, height| closure[frame] = closure[frame].max(height * shape[CLOSED]));
        }
    }
    for (shape, closure) in shapes.iter_mut().zip(closure) {
        shape[0] += 1e-9;
        let sum: f32 = shape.iter().sum();
        let closure = (closure - shape[CLOSED] / sum).max(0.0) / (1.0 - shape[CLOSED] / sum).max(1e-6);
        *shape = shape.map(|weight| weight / sum * (1.0 - closure));
        shape[CLOSED] += closure;
    }
    shapes
}
