//! Motion databases and learned models as they are stored, in metres with Y up, and the features that they search by.

mod container;
mod database;
mod file;
mod learned;
mod marks;
mod poses;
mod schema;
mod table;
mod validation;

pub use container::{Content, Kind, Stored};
pub use database::{Body, Database, DatabaseClip, MAX_FEET, MAX_TAGS, has_idle, stored_runs};
pub use learned::{Layer, Learned, MAX_LAYER_WIDTH, check_network};
pub use marks::{Marks, PoseMetadata, PoseUsage};
pub use poses::{Host, PoseReader, Poses};
pub use schema::{Channel, MAX_COLUMNS, Quantity, Schema};
pub use table::Table;
