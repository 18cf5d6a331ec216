//! The expression language.
//!
//! Text goes through `lexer` and `parser` (shunting-yard) to postfix. The [`Compiler`] checks its types, inlines
//! functions and folds constants into [`Bytecode`], the stable form that `assembly` stores as text. When a rig is
//! bound, [`Lowered`] turns the bytecode into [`Code`]: scalar instructions for the register machine in `vm`.

mod assembly;
mod builtin;
mod bytecode;
mod compiler;
mod expression;
mod lexer;
mod library;
mod lower;
mod parser;
mod postfix;
mod scalarize;
#[cfg(test)]
mod testing;
mod trace;
mod vm;

pub use bytecode::Bytecode;
pub use compiler::{Binding, Compiled, Compiler, Scope};
pub use expression::Expression;
pub use lexer::{is_keyword, quote_name};
pub use library::Library;
pub use lower::{Lowered, Register};
pub use parser::Parsed;
pub use postfix::{Name, Snippet};
pub use vm::Code;
