//! Kept pictures' numbers as people write them: "6", "#3, #5 and 8-12".

use std::{fmt, ops::RangeInclusive, sync::LazyLock};

use regex_lite::Regex;

use crate::base::text::regex;

/// Words that may stand around the numbers.
const FILLER: &str = "the kept picture pictures photo photos number numbers no and";

static RANGE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(\d)\s*(?:-|–|—|\.\.|to|through)\s*#?(\d)"));

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbers(pub(super) Vec<RangeInclusive<i64>>);

impl Numbers {
    /// `None` unless the whole text is numbers and ranges, so a file name or a month such as
    /// "2026-12" is never read as one.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let text = RANGE.replace_all(&text, "${1}~${2}");
        let parts = text.split(|c: char| c.is_whitespace() || ",;#&[]".contains(c));
        let is_filler = |part: &str| part.is_empty() || FILLER.split(' ').any(|it| it == part);
        let ranges = parts.filter(|part| !is_filler(part)).map(|part| {
            let (first, last) = part.split_once('~').unwrap_or((part, part));
            let number = |digits: &str| {
                digits
                    .parse::<u32>()
                    .ok()
                    .filter(|_| !digits.starts_with(['0', '+']))
            };
            let range = i64::from(number(first)?)..=i64::from(number(last)?);
            (!range.is_empty()).then_some(range)
        });
        let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
        (!ranges.is_empty()).then_some(Self(ranges))
    }

    /// Exactly these ids, in ascending order.
    pub fn of(ids: impl IntoIterator<Item = i64>) -> Self {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids.dedup();
        let runs = ids.chunk_by(|earlier, later| earlier + 1 == *later);
        Self(runs.map(|run| run[0]..=run[run.len() - 1]).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Such as "3,5-9", which a shell takes as one word.
    pub fn as_argument(&self) -> String {
        let written = self.0.iter().map(|range| match range.clone().into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        Vec::from_iter(written).join(",")
    }

    /// Such as "picture #3" or "pictures #3, #5–#9".
    pub fn named(&self) -> String {
        match &self.0[..] {
            [one] if one.start() == one.end() => format!("picture {self}"),
            _ => format!("pictures {self}"),
        }
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = self.0.iter().map(|range| match range.clone().into_inner() {
            (first, last) if first == last => format!("#{first}"),
            (first, last) if first + 1 == last => format!("#{first}, #{last}"),
            (first, last) => format!("#{first}–#{last}"),
        });
        formatter.write_str(&Vec::from_iter(written).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them_and_names_are_not() {
        for typed in [
            "3, 5-7",
            "#3 #5–#7",
            "kept pictures 3 and 5 to 7",
            "[3,5 .. 7]",
        ] {
            assert_eq!(
                Numbers::parse(typed),
                Some(Numbers(vec![3..=3, 5..=7])),
                "{typed}"
            );
        }
        for typed in [
            "",
            "the picture",
            "3.jpg",
            "2026-03-14",
            "2026-12",
            "17-9",
            "002",
            "capture-1",
            "-3",
            "3-",
            "all",
        ] {
            assert_eq!(Numbers::parse(typed), None, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded::cases(200))]

        #[test]
        fn written_numbers_read_back_as_the_same_ids(ids in prop::collection::btree_set(1..40i64, 1..30)) {
            let read = Numbers::parse(&Numbers::of(ids.clone()).to_string()).unwrap();
            prop_assert_eq!(Vec::from_iter(read.0.into_iter().flatten()), Vec::from_iter(ids));
        }
    }
}
