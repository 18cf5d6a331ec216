//! `kinerig expr`.

use std::path::PathBuf;

use kinerig_anim::{Result, Value};
use kinerig_expr::Expression;
use kinerig_tools::parse_value;
use serde_json::json;

use crate::flags;
use crate::session::{Report, Session};

/// Print an expression's value, in metres, radians and seconds
#[derive(clap::Args)]
pub struct Args {
    /// The expression, or assembly text
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Give a variable a value, and so its type: `x=30deg`, `v=1,2,3`, `on=true`, `time=2`
    #[arg(long, value_name = "NAME=VALUE", value_parser = flags::assignment)]
    set: Vec<(String, String)>,
    /// Print its assembly instead
    #[arg(long)]
    asm: bool,
    /// A library of functions: a file, or an embedded one such as `kinerig:exprs/muscle.expr`
    #[arg(long, value_name = "FILE")]
    include: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut variables = Vec::new();
        let mut floats = Vec::new();
        // The first variable of a name is the one that counts, and the last setting should.
        for (name, text) in self.set.iter().rev() {
            let value = parse_value(text, &session.limits)?;
            variables.push((name.as_str(), value.ty()));
            floats.extend_from_slice(value.floats());
        }
        let files = self.include.iter().map(|path| Ok((path.to_string_lossy(), session.read_text(path)?)));
        let files = files.collect::<Result<Vec<_>>>()?;
        let libraries: Vec<(&str, &str)> = files.iter().map(|(name, text)| (name.as_ref(), text.as_str())).collect();
        let mut expression = Expression::with_functions(&self.text, &variables, &libraries, &session.limits)?;
        session.warn(expression.warnings());
        expression.variables_mut().copy_from_slice(&floats);
        let value = Value::from_floats(expression.ty(), expression.evaluate());
        let assembly = expression.assembly();
        let text = format!("{}\n", if self.asm { assembly.clone() } else { value.to_string() });
        Ok(Report { text, json: json!({ "type": value.ty(), "value": value, "assembly": assembly }) })
    }
}
