//! The expression language.
//!
//! Text goes through [`lexer`] and [`parser`] (shunting-yard) to postfix; [`compiler`] checks its types, inlines
//! functions and folds constants into [`bytecode`], the stable form that [`assembly`] stores. At bind, [`lower`]
//! turns that into the scalar register instructions of the [`vm`].

mod assembly;
mod builtin;
mod bytecode;
mod compiler;
mod expression;
mod lexer;
mod library;
mod lower;
mod parser;
mod trace;
mod vm;

pub(crate) use bytecode::Bytecode;
pub(crate) use compiler::{Binding, Compiled, Compiler, Scope};
pub use expression::Expression;
pub(crate) use lexer::{is_keyword, quote_name};
pub(crate) use library::Library;
pub(crate) use lower::{Lowered, Register};
pub(crate) use parser::{Name, Parsed, Snippet};
pub(crate) use vm::Code;
