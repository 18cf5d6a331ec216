//! An index as bytes, from which it is used in place.

use kinerig_math::{InstructionSet, WIDTH};
use kinerig_playback::storage::{Reader, Writer};

use super::index::{Entry, Level, PoseIndex, SearchMode, Tree, TreeShape, is_moderate};

impl PoseIndex {
    #[doc(hidden)]
    pub fn write(&self, out: &mut Writer) {
        out.array(&self.features);
        out.array(&self.entries);
        if self.mode == SearchMode::BruteForce {
            return;
        }
        let tree = &self.tree;
        out.array(&[tree.radius, tree.least_bias]);
        out.array(&tree.mean);
        out.array(&tree.axes);
        out.array(&tree.leaves);
        for level in &tree.levels {
            out.array(&level.boxes);
            out.array(&level.tags);
        }
    }

    /// Reads an index of so many poses. `None` if the bytes hold none that is safe to search.
    #[doc(hidden)]
    pub fn read(input: &mut Reader, poses: usize, width: usize, mode: SearchMode) -> Option<Self> {
        let features = input.array::<f32>().filter(|all| all.len() == poses * width && is_moderate(all))?;
        let entries = input.array::<Entry>().filter(|entries| !entries.is_empty())?;
        if !entries.iter().fold(true, |all, entry| all & ((entry.pose as usize) < poses) & (entry.bias.abs() <= 1e15)) {
            return None;
        }
        let tree = match mode {
            SearchMode::BruteForce => Tree::default(),
            _ => Tree::read(input, entries.len(), width, TreeShape::new(width, mode))?,
        };
        Some(Self { width, features, mode, set: InstructionSet::best(), entries, tree })
    }
}

impl Tree {
    /// Only the sizes are checked. Whatever its floats are, a search ends, and costs poses by their own features.
    fn read(input: &mut Reader, entries: usize, width: usize, shape: TreeShape) -> Option<Self> {
        let &[radius, least_bias] = &*input.array::<f32>()? else { return None };
        let mean = input.array().filter(|mean| mean.len() == width)?;
        let axes = input.array().filter(|axes| axes.len() == width * shape.leaf_axes.div_ceil(WIDTH))?;
        let mut children = entries.div_ceil(WIDTH * shape.rows_in_leaf);
        let leaves =
            input.array().filter(|rows| rows.len() == children * shape.rows_in_leaf * (1 + shape.leaf_axes))?;
        let mut levels = Vec::new();
        while levels.is_empty() || children > 1 {
            let nodes = children.div_ceil(WIDTH);
            let boxes = input.array().filter(|rows| rows.len() == nodes * (1 + 2 * shape.box_axes))?;
            levels.push(Level { boxes, tags: input.array().filter(|tags| tags.len() == children)? });
            children = nodes;
        }
        Some(Self { mean, axes, shape, leaves, levels, radius, least_bias })
    }
}
