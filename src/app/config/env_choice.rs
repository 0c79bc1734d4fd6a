//! Which `.env` she reads, and which she may write.
//!
//! Only one file is read, so a stray `.env` cannot send the key in her own file somewhere else.

use std::path::{Path, PathBuf};

use super::{env_file, variables};
use crate::base::disk::read_or_empty;

#[derive(Clone)]
pub struct EnvChoice {
    pub read: PathBuf,
    /// The only file that she writes to, or changes the mode of.
    pub own: PathBuf,
    /// Why the file in the current folder was not read.
    pub left_alone: Option<String>,
}

#[derive(Debug, PartialEq)]
enum Claim {
    /// It names a `MAGPIE_` variable.
    Hers,
    /// It holds a model's key and nothing that she does not know, so another program may own it.
    Usable,
    Foreign,
}

pub fn choose(local: PathBuf, own: PathBuf) -> EnvChoice {
    let choice = |read: &Path, own: &Path| EnvChoice {
        read: read.to_owned(),
        own: own.to_owned(),
        left_alone: None,
    };
    if !local.is_file() || local.canonicalize().ok() == own.canonicalize().ok() {
        return choice(&own, &own);
    }
    match read_or_empty(&local).map_or(Claim::Foreign, |text| claim(&text)) {
        Claim::Hers => choice(&local, &local),
        Claim::Usable if !own.is_file() => choice(&local, &own),
        Claim::Usable | Claim::Foreign => EnvChoice {
            left_alone: Some(format!(
                "{} is left alone, since it names no MAGPIE_ variable and may be another program's; to have her use it, add the line MAGPIE_LOG=info",
                local.display()
            )),
            ..choice(&own, &own)
        },
    }
}

fn claim(text: &str) -> Claim {
    let names = env_file::names(text);
    let has_key =
        env_file::parse(text).is_ok_and(|set| set.keys().any(|name| variables::is_model_key(name)));
    if names.iter().any(|name| name.starts_with(variables::PREFIX)) {
        Claim::Hers
    } else if has_key && names.iter().all(|name| variables::is_known(name)) {
        Claim::Usable
    } else {
        Claim::Foreign
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_judged_by_the_names_that_it_sets() {
        for (text, expected) in [
            ("PORT=1\nexport magpie_model=", Claim::Hers),
            ("DISCORD_TOKEN=a\nOPENAI_API_KEY=b # mine", Claim::Usable),
            ("DISCORD_TOKEN=a", Claim::Foreign),
            ("DISCORD_TOKEN=a\nOPENAI_API_KEY=", Claim::Foreign),
            ("OPENAI_API_KEY=b\nPREFIX=", Claim::Foreign),
            ("OPENAI_API_KEY=b\nnot an assignment", Claim::Foreign),
            (
                "# no MAGPIE_MODEL=here\nNAME=MAGPIE_BOT\nOLD_MAGPIE_ID=1",
                Claim::Foreign,
            ),
        ] {
            assert_eq!(claim(text), expected, "{text}");
        }
    }
}
