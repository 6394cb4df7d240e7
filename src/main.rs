fn main() -> std::process::ExitCode {
    mpiprof::cli::main()
}
