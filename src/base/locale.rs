//! The locale of the person who runs her.

use std::env;

use super::program;

/// Such as `de_DE.UTF-8` or `zh-Hant`. Windows and macOS keep it in their settings, not in a variable.
/// `category` is the variable for what is wanted, such as `LC_NUMERIC`.
pub async fn of_user(category: &str) -> Option<String> {
    let mut set = ["LC_ALL", category, "LANG"].into_iter().flat_map(env::var);
    if let Some(locale) = set.find(|it| !it.is_empty()) {
        return Some(locale);
    }
    let [name, arguments @ ..] = match env::consts::OS {
        "windows" => ["powershell", "-NoProfile", "-Command", "(Get-Culture).Name"],
        "macos" => ["defaults", "read", "-g", "AppleLocale"],
        _ => return None,
    };
    let said = program::feed(program::command(name).args(arguments), &[])
        .await
        .ok()?;
    Some(String::from_utf8_lossy(&said.stdout).trim().to_owned())
}
