//! Motion databases and learned models as they are stored, in metres with Y up, and the features that they search by.

mod container;
mod database;
mod learned;
mod schema;
mod table;
mod validation;

pub use container::{Content, Kind, Stored};
pub use database::{Body, Database, DatabaseClip, MAX_FEET, MAX_TAGS, PoseMetadata, PoseUsage};
pub use learned::{Layer, Learned, MAX_LAYER_WIDTH, check_network};
pub use schema::{Channel, MAX_COLUMNS, Quantity, Schema};
pub use table::Table;
