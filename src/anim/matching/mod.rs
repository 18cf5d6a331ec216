//! Motion databases and learned models as they are stored, in metres with Y up, and the features that they search by.

mod container;
mod database;
mod learned;
mod schema;
mod table;

pub(crate) use container::{Kind, Stored};
pub(crate) use database::{Body, Database, MOST_FEET, Mark, Take, Use};
pub(crate) use learned::{Layer, Learned, MOST_WIDTH};
pub(crate) use schema::{MOST_COLUMNS, Quantity, Schema};
pub(crate) use table::Table;
#[cfg(feature = "tools")]
pub(crate) use {database::MOST_TAGS, learned::check_network, schema::Channel};

/// Why a file that decodes is still refused.
type Sound = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Sound {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn are_finite<'a>(floats: impl IntoIterator<Item = &'a f32>) -> bool {
    floats.into_iter().all(|x| x.abs() < 1e12)
}
