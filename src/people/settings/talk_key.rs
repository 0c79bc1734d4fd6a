//! The keys and mouse buttons that can be `talk-key`. `magpie-capture` compiles this file too.

const TABLE: &str = include_str!("../../../data/talk-keys.txt");

/// Each key's name, and this system's code for it.
pub fn all() -> impl Iterator<Item = (&'static str, u32)> {
    TABLE.lines().filter_map(|line| {
        let mut columns = line.split(' ');
        let name = columns.next()?;
        Some((name, columns.nth(usize::from(cfg!(windows)))?.parse().ok()?))
    })
}

/// Case, spaces and hyphens do not matter.
pub fn named(typed: &str) -> Option<(&'static str, u32)> {
    let typed = typed.replace([' ', '-', '_'], "");
    all().find(|(name, _)| name.eq_ignore_ascii_case(&typed))
}
