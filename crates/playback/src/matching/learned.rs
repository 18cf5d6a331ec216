//! The content of a `.kmlm` file: the networks that stand in for a database (Holden and others, 2020).

use serde::{Deserialize, Serialize};

use super::container::{Kind, Stored};
use super::database::Body;
use super::schema::Schema;
use super::validation::{ValidationResult, are_finite, require};

/// The most inputs or outputs of a layer.
pub const MAX_LAYER_WIDTH: usize = 1024;

/// Weights in eight bits, times a scale for each output. All layers but a network's last are followed by a ReLU.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    /// For each input, one for each output.
    pub weights: Vec<i8>,
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
}

/// A *code* is a pose's features and then its latent values.
#[derive(Clone, Serialize, Deserialize)]
pub struct Learned {
    pub body: Body,
    pub schema: Schema,
    /// Steps a second.
    pub rate: f32,
    /// From a code to the body's moving floats, the root's step, and each foot's contact.
    pub decompressor: Vec<Layer>,
    /// From a code to its change in one step.
    pub stepper: Vec<Layer>,
    /// From a query to the code of the nearest pose.
    pub projector: Vec<Layer>,
    /// The code of the pose that moves least, which playback starts from.
    pub stillest: Vec<f32>,
    /// The mean distance of a decompressed joint from the database's, in metres.
    pub error: f32,
    /// The database, relative to this file, with the hash of its bytes.
    pub sources: Vec<(String, u64)>,
}

impl Learned {
    /// How many floats the decompressor gives.
    pub fn outputs(&self) -> usize {
        self.body.moving.len() + 4 + self.body.feet.len()
    }
}

pub fn check_network(layers: &[Layer], mut width: usize, outputs: usize) -> ValidationResult {
    for Layer { weights, scales, biases } in layers {
        let fits =
            width <= MAX_LAYER_WIDTH && (1..=MAX_LAYER_WIDTH).contains(&scales.len()) && biases.len() == scales.len();
        require(
            fits && weights.len() == width * scales.len() && are_finite(scales.iter().chain(biases)),
            "a layer is faulty",
        )?;
        width = scales.len();
    }
    require((1..=16).contains(&layers.len()) && width == outputs, "a network has the wrong shape")
}

impl Stored for Learned {
    const KIND: Kind = Kind { magic: b"KINEMOLM", version: 1, name: "learned model" };

    fn check(&self) -> ValidationResult {
        self.body.check()?;
        self.schema.check(self.body.joints.len())?;
        let features = self.schema.width();
        let code = self.stillest.len();
        require(
            code >= features && are_finite(&self.stillest) && (1e-2..1e4).contains(&self.rate),
            "its start is faulty",
        )?;
        check_network(&self.decompressor, code, self.outputs())?;
        check_network(&self.stepper, code, code)?;
        check_network(&self.projector, features, code)
    }
}
