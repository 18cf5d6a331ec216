//! Budget arithmetic for `morph-limit`, which scales morph weights down to fit a shared limit.

use kinerig_runtime::executor::{Float, kernel};

kernel! {
    /// Adds a morph's weight, times its cost, to the demand on the budget.
    pub fn add_demand[cost: f32](sum: Float, weight: Float) -> Float { sum + weight.max(L::splat(0.0)) * *cost }
    /// The fraction of a demand that fits in the remaining budget, and the budget that is then left.
    pub fn grant_budget(budget: Float, demand: Float) -> (Float, Float) {
        let budget = budget.max(L::splat(0.0));
        (L::select(budget.lt(demand), budget / demand, L::splat(1.0)), budget - demand)
    }
    /// Scales a morph's weight by the fraction that was granted. A negative weight counts as 0.
    pub fn scale_weight(weight: Float, fraction: Float) -> Float { weight.max(L::splat(0.0)) * fraction }
}
