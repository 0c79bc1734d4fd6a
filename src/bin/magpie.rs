fn main() -> std::process::ExitCode {
    magpie::run()
}
