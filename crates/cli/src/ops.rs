//! `kinerig ops`.

use std::path::PathBuf;

use kinerig_anim::{Diagnostic, Result};
use kinerig_authoring::{element_help, operator_reference, rig_schema};
use kinerig_compiler::Registry;
use kinerig_runtime::Descriptor;
use serde_json::json;

use crate::session::{Report, Session};

/// List the operators, or describe one
#[derive(clap::Args)]
pub struct Args {
    /// An operator, or another element such as `joint`
    #[arg(group = "subject")]
    name: Option<String>,
    /// Print the whole reference as Markdown
    #[arg(long, group = "subject")]
    markdown: bool,
    /// Print an XML schema of rig files, for editors
    #[arg(long, group = "subject")]
    schema: bool,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let registry = Registry::default();
        let operators: Vec<&Descriptor> = registry.descriptors().collect();
        let structure: Vec<&Descriptor> = Registry::STRUCTURE.iter().collect();
        let (text, json) = match &self.name {
            Some(name) => {
                let names = operators.iter().chain(&structure).map(|descriptor| descriptor.name);
                let descriptor = registry.describe(name).ok_or_else(|| {
                    let error = Diagnostic::error(format!("no operator named `{name}`"));
                    error.with_help("`kinerig ops` lists them").suggesting(name, "Kinerig", names)
                })?;
                (element_help(descriptor), Some(json!(descriptor)))
            }
            None if self.markdown => (operator_reference(&registry), None),
            None if self.schema => (rig_schema(&registry), None),
            None => (
                format!("Operators:\n{}\nStructure:\n{}", list(&operators), list(&structure)),
                Some(json!({
                    "operators": operators, "structure": structure, "common_attributes": Registry::COMMON_ATTRIBUTES,
                })),
            ),
        };
        let report = session.write_or_print(text, self.output.as_deref())?;
        Ok(Report { json: json.unwrap_or(report.json), text: report.text })
    }
}

fn list(descriptors: &[&Descriptor]) -> String {
    let first_sentence = |help: &'static str| help.split_inclusive(". ").next().unwrap_or(help).trim_end();
    descriptors.iter().map(|d| format!("  {:24}{}\n", d.name, first_sentence(d.help))).collect()
}
