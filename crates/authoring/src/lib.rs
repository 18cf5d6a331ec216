//! Writing rigs, and describing them: setting up characters, importing VRM, diagrams, reports and the reference.

mod audit_page;
mod diagram;
mod embed;
mod reference;
mod schema;
mod setup;
mod table;
mod vrm;

pub use audit_page::audit_html;
pub use diagram::layers::lay_out_graph;
pub use diagram::{graph_dot, graph_svg};
pub use embed::embed_rig;
pub use reference::{element_help, operator_reference};
pub use schema::rig_schema;
pub use setup::checksum::{is_edit_of, is_unedited};
pub use setup::draft::RIG_FILES;
pub use setup::notes::SetupNotes;
pub use setup::options::SetupOptions;
pub use setup::pose::DATABASE_FILE;
pub use setup::text::counted;
pub use setup::{CharacterSetup, set_up};
pub use table::{TableOutline, outline_table};
pub use vrm::{ImportedRig, import_vrm};
