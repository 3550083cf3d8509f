fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has been started.
    unsafe { tribunal::git::trust_stored_objects() };
    tribunal::diagnostics::report_panics();
    tribunal::cli::main()
}
