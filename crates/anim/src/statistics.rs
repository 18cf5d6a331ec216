//! Statistics of samples.

/// The middle value, or the greater of the middle two. `None` if there are no values.
pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    median_of(&mut Vec::from_iter(values))
}

/// Not generic, so that it is compiled once.
fn median_of(values: &mut [f32]) -> Option<f32> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f32::total_cmp).1)
}
