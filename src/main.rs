//! The `kinerig` command.

fn main() -> std::process::ExitCode {
    let run = || kinerig_cli::main(std::env::args_os());
    if !cfg!(windows) {
        return run().into();
    }
    // The first thread has a stack of 1 MB there, and of 8 MB elsewhere.
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run).expect("a thread can be started");
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).into()
}
