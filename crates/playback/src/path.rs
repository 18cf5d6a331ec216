//! Where a clip's root goes.

/// Metres to the left, up and forward, and radians turned to the left, not wrapped.
pub type RootPlacement = [f32; 4];

/// At least one placement of the root, each with its time in seconds. The path is linear between them and constant
/// outside them.
#[derive(Clone, Debug)]
pub struct Path {
    pub times: Vec<f32>,
    pub placements: Vec<RootPlacement>,
}

impl Path {
    /// The placement at `time`. It is in double precision, so that many short steps add up to one long one.
    pub fn at(&self, time: f64) -> [f64; 4] {
        let next = self.times.partition_point(|&key| f64::from(key) <= time);
        let from = next.saturating_sub(1);
        let to = next.min(self.times.len() - 1);
        let [start, end] = [from, to].map(|key| f64::from(self.times[key]));
        let t = if from == to { 0.0 } else { (time - start) / (end - start) };
        std::array::from_fn(|i| {
            let a = f64::from(self.placements[from][i]);
            let b = f64::from(self.placements[to][i]);
            a + (b - a) * t
        })
    }
}
