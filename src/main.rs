//! The `kinerig` command.

fn main() -> std::process::ExitCode {
    kinerig_cli::main(std::env::args_os()).into()
}
