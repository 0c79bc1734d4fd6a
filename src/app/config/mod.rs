//! What is fixed at start: the environment, `.env`, and where her folders are.
//!
//! None of it depends on the current folder, whose `.env` may be another project's.

mod env_file;
pub mod home;
mod variables;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use secrecy::SecretString;
use url::Url;

use crate::{
    base::{
        access::{UserId, parse_ids},
        disk,
        disk::{create_private_folder, read_or_empty, resolve},
    },
    engines::{
        inference::{Inference, Language, Listener, Weights, WhisperSize},
        model::ModelConfig,
        ocr::Ocr,
        voice::{Phonemiser, SpeechApi, VoiceConfig},
    },
};

pub const DATA_DIR: &str = "MAGPIE_DATA_DIR";
pub const ENV_FILE: &str = "MAGPIE_ENV_FILE";

#[derive(Clone)]
pub struct Config {
    env_file: PathBuf,
    /// `--env-file` or `MAGPIE_ENV_FILE` named it.
    is_env_file_named: bool,
    from_file: BTreeMap<String, String>,
    /// Answers given during set-up. They outrank the environment, so that they are what is checked.
    chosen: BTreeMap<String, String>,
}

/// A `.env` that is to become her own.
pub struct ImportedEnv {
    pub file: PathBuf,
    /// Its text, with absolute paths in place of relative ones.
    pub text: String,
    /// What holds once it is hers.
    pub config: Config,
    /// Her own sets the same values.
    pub is_there_already: bool,
    /// The variables in which her own differs, if it sets any.
    pub conflicts: Vec<String>,
}

impl ImportedEnv {
    pub fn conflict(&self) -> Option<String> {
        let (file, own) = (self.file.display(), self.config.env_file.display());
        let names = self.conflicts.join(", ");
        (!names.is_empty()).then(|| format!("{file} and {own} differ in {names}"))
    }
}

pub struct DiscordConfig {
    pub token: SecretString,
    /// Empty means the application's owner.
    pub owners: BTreeSet<UserId>,
    /// A proxy or stand-in to use in place of Discord's own hosts.
    pub origin: Option<Url>,
    /// Whether a new owner is greeted with a DM.
    pub welcomes: bool,
}

impl Config {
    /// `named` is the `.env` to read in place of the one in her home.
    pub fn load(named: Option<&Path>) -> Result<Self> {
        let named = named.map(std::path::absolute).transpose()?;
        let named = named.or_else(|| path_from_environment(ENV_FILE));
        let is_env_file_named = named.is_some();
        let env_file = match named {
            Some(file) if file.is_file() => file,
            Some(file) => anyhow::bail!(
                "there is no file {}; check --env-file or {ENV_FILE}",
                file.display()
            ),
            None => {
                let data = path_from_environment(DATA_DIR).filter(|it| is_outside_clones(it));
                data.map_or_else(home::of_user, Ok)?.join(".env")
            }
        };
        Ok(Self {
            from_file: read_variables(&env_file)?,
            env_file,
            is_env_file_named,
            chosen: BTreeMap::new(),
        })
    }

    /// `None` if `file` sets nothing, or is not to be hers since another was named.
    pub fn import(&self, file: PathBuf) -> Result<Option<ImportedEnv>> {
        if self.is_env_file_named || home::is_same(&file, &self.env_file) {
            return Ok(None);
        }
        let mut theirs = read_variables(&file)?;
        if theirs.is_empty() {
            return Ok(None);
        }
        let paths = absolute_paths(&theirs, &file);
        let text = env_file::with_values(&read_or_empty(&file)?, &paths);
        theirs.extend(paths);
        let mut own = self.from_file.clone();
        own.extend(absolute_paths(&self.from_file, &self.env_file));
        let names = BTreeSet::from_iter(theirs.keys().chain(own.keys()).cloned());
        let differs = |name: &String| !own.is_empty() && own.get(name) != theirs.get(name);
        Ok(Some(ImportedEnv {
            file,
            text,
            is_there_already: own == theirs,
            conflicts: names.into_iter().filter(differs).collect(),
            config: Self {
                from_file: theirs,
                ..self.clone()
            },
        }))
    }

    /// A line for each variable that she does not know, and for a `.env` that may have been meant for her.
    pub fn warnings(&self) -> Vec<String> {
        let set = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        let names: BTreeSet<_> = set.chain(self.from_file.keys().cloned()).collect();
        let is_unset = self.from_file.is_empty() && matches!(self.model(), Ok(None));
        let here = Path::new(".env");
        let unread = is_unset && here.is_file() && !home::is_same(here, &self.env_file);
        let unread = unread.then(|| {
            let own = self.env_file.display();
            format!("the .env in this folder is not read; if it is hers, move it to {own}, or name it with --env-file")
        });
        let unknown = names.iter().filter_map(|name| variables::warning(name));
        unread.into_iter().chain(unknown).collect()
    }

    /// A variable's value: trimmed, and never empty.
    pub fn get(&self, name: &str) -> Option<String> {
        debug_assert_eq!(variables::warning(name), None);
        let value = self.chosen.get(name).cloned();
        let value = value.or_else(|| from_environment(name));
        let value = value.or_else(|| self.from_file.get(name).cloned());
        value.filter(|value| !value.is_empty())
    }

    /// A clone's `data/` stands for her home, to which its contents have moved.
    pub fn data_folder(&self) -> Result<PathBuf> {
        let from_file = self.from_file.get(DATA_DIR);
        let from_file = from_file.map(|typed| beside(&self.env_file, typed));
        let mut named = self.path(DATA_DIR).into_iter().chain(from_file);
        let named = named.find(|folder| is_outside_clones(folder));
        named.map_or_else(home::of_user, Ok)
    }

    /// Whether the environment or a named `.env` chose it, so that the next run may use another.
    pub fn is_data_folder_for_one_run(&self) -> bool {
        let is_other = |folder: PathBuf| {
            let is_home = home::of_user().is_ok_and(|home| home::is_same(&home, &folder));
            !is_home && is_outside_clones(&folder)
        };
        (self.is_env_file_named || from_environment(DATA_DIR).is_some())
            && self.path(DATA_DIR).is_some_and(is_other)
    }

    /// The clone that `scripts/run` started her from, or whose `data/` is named as her data folder.
    pub fn named_clone(&self) -> Option<PathBuf> {
        let around = || Some(home::clone_around(&self.path(DATA_DIR)?)?.to_owned());
        path_from_environment("MAGPIE_CLONE").or_else(around)
    }

    pub fn persona_folder(&self) -> Result<PathBuf> {
        match self.named_persona_folder() {
            Some(named) => Ok(named),
            None => Ok(self.data_folder()?.join("persona")),
        }
    }

    /// A restored persona inside a clone's `data/` has moved home with the rest.
    pub fn named_persona_folder(&self) -> Option<PathBuf> {
        self.path("MAGPIE_PERSONA_DIR").filter(|folder| {
            !folder.ends_with("persona") || folder.parent().is_none_or(is_outside_clones)
        })
    }

    pub fn capture_worker(&self) -> PathBuf {
        self.path("MAGPIE_CAPTURE_WORKER").unwrap_or_else(|| {
            let name = format!("magpie-capture{}", std::env::consts::EXE_SUFFIX);
            let own = std::env::current_exe().unwrap_or_default();
            own.with_file_name(name)
        })
    }

    /// Downloads go to the platform's cache: they are large, shared, and not worth backing up.
    pub fn inference(&self) -> Result<Inference> {
        let endpoint = self.get("HF_ENDPOINT");
        let weights = match Weights::from_settings(
            self.get("MAGPIE_LOCAL_MODELS").as_deref(),
            endpoint.as_deref(),
        ) {
            Ok(Weights::Folder(typed)) => {
                Weights::Folder(self.path("MAGPIE_LOCAL_MODELS").unwrap_or(typed))
            }
            weights => {
                weights.context("HF_ENDPOINT must be a URL, such as https://huggingface.co")?
            }
        };
        let cache = match directories::BaseDirs::new() {
            Some(folders) => folders.cache_dir().join("magpie"),
            None => self.data_folder()?,
        };
        Ok(Inference::new(
            weights,
            cache.join("models"),
            self.seconds("MAGPIE_LOCAL_WAIT", 4)?,
        ))
    }

    pub fn ocr(&self, inference: Inference) -> Ocr {
        Ocr::new(
            inference,
            self.path("MAGPIE_TESSERACT"),
            self.get("MAGPIE_OCR_LANGUAGES"),
        )
    }

    pub fn voice(&self) -> Result<VoiceConfig> {
        let size = self.get("MAGPIE_WHISPER").map(|size| {
            WhisperSize::named(&size).context("MAGPIE_WHISPER must be tiny, base or small")
        });
        let language = self.get("MAGPIE_SPEECH_LANGUAGE").map(|code| {
            Language::named(&code)
                .context("MAGPIE_SPEECH_LANGUAGE must be a language code, such as en or de")
        });
        Ok(VoiceConfig {
            api: SpeechApi::from_variables(|name| self.get(name))?,
            listener: Listener {
                size: size.transpose()?.unwrap_or_default(),
                language: language.transpose()?,
            },
            phonemiser: Phonemiser::new(self.path("MAGPIE_ESPEAK")),
        })
    }

    pub fn model(&self) -> Result<Option<ModelConfig>> {
        Ok(ModelConfig::from_variables(&|name| self.get(name))?)
    }

    /// The model that `variable` names, if it is set. It shares the main model's server and key
    /// unless it has a URL of its own.
    pub fn other_model(&self, variable: &str) -> Result<Option<ModelConfig>> {
        if self.get(variable).is_none() {
            return Ok(None);
        }
        let shares_server = self.get(&format!("{variable}_URL")).is_none();
        let get = |name: &str| match name.strip_prefix("MAGPIE_MODEL") {
            None => self.get(name),
            Some(part) => {
                let is_shared =
                    shares_server && ["_URL", "_KEY", "_API", "_TIMEOUT"].contains(&part);
                self.get(&format!("{variable}{part}"))
                    .or_else(|| self.get(name).filter(|_| is_shared))
            }
        };
        ModelConfig::from_variables(&get)
            .map_err(|error| anyhow!(error.to_string().replace("MAGPIE_MODEL", variable)))
    }

    pub fn indexes_at_lowest_priority(&self) -> Result<bool> {
        match self.get("MAGPIE_INDEXING_PRIORITY").as_deref() {
            None | Some("lowest") => Ok(true),
            Some("low") => Ok(false),
            Some(_) => anyhow::bail!("MAGPIE_INDEXING_PRIORITY must be lowest or low"),
        }
    }

    /// How long a message waits for others to join its write-back.
    pub fn memory_delay(&self) -> Result<Duration> {
        self.seconds("MAGPIE_MEMORY_DELAY", 15)
    }

    /// `None` when there is no token.
    pub fn discord(&self) -> Result<Option<DiscordConfig>> {
        let Some(token) = self.get("DISCORD_TOKEN") else {
            return Ok(None);
        };
        let token = token.strip_prefix("Bot ").unwrap_or(&token);
        ensure!(
            token.chars().all(|c| c.is_ascii_graphic()),
            "DISCORD_TOKEN holds a space or an odd character; copy it again from the Bot page of \
             the Discord Developer Portal"
        );
        let owners = self.get("MAGPIE_OWNER_IDS").unwrap_or_default();
        let origin = self.get("MAGPIE_DISCORD_API").map(|origin| {
            let url = Url::parse(&origin).ok().filter(Url::has_host);
            url.context("MAGPIE_DISCORD_API must be an origin, such as http://127.0.0.1:3000")
        });
        let welcomes = self
            .get("MAGPIE_WELCOME")
            .map_or(Some(true), |it| crate::base::text::switch(&it));
        Ok(Some(DiscordConfig {
            welcomes: welcomes.context("MAGPIE_WELCOME must be on or off")?,
            token: token.into(),
            owners: parse_ids(&owners).context("MAGPIE_OWNER_IDS")?,
            origin: origin.transpose()?,
        }))
    }

    /// Sets a variable for this run, until [`Self::save`]. An empty value unsets it.
    pub fn choose(&mut self, name: &str, value: &str) {
        self.chosen.insert(name.to_owned(), value.trim().to_owned());
    }

    /// It may not exist yet.
    pub fn env_file(&self) -> &Path {
        &self.env_file
    }

    /// The `.env` that was named in place of her own. Another process of hers must be told of it.
    pub fn named_env_file(&self) -> Option<&Path> {
        self.is_env_file_named.then_some(&self.env_file)
    }

    /// The chosen variables that the environment will override on the next run.
    pub fn overridden(&self) -> impl Iterator<Item = &String> {
        let differs = |(name, value): &(&String, &String)| {
            from_environment(name).is_some_and(|set| set != **value)
        };
        self.chosen.iter().filter(differs).map(|(name, _)| name)
    }

    /// Writes what was chosen to her own `.env`, readable by this user alone.
    pub fn save(&self) -> Result<()> {
        save_variables(&self.env_file, &self.chosen)
    }

    fn seconds(&self, name: &str, default: u32) -> Result<Duration> {
        let seconds = self
            .get(name)
            .map_or(Ok(default), |seconds| seconds.parse());
        Ok(Duration::from_secs(
            seconds
                .with_context(|| format!("{name} must be a whole number of seconds"))?
                .into(),
        ))
    }

    /// A relative path in `.env` means the same folder wherever she is started from.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let typed = self.get(name)?;
        match from_environment(name) {
            Some(_) => Some(resolve(&std::env::current_dir().ok()?, &typed)),
            None => Some(beside(&self.env_file, &typed)),
        }
    }
}

fn from_environment(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn path_from_environment(name: &str) -> Option<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    Some(resolve(&here, &from_environment(name)?))
}

fn beside(env_file: &Path, typed: &str) -> PathBuf {
    resolve(env_file.parent().unwrap_or(env_file), typed)
}

fn is_outside_clones(data_folder: &Path) -> bool {
    home::clone_around(data_folder).is_none()
}

/// Sets these variables in a `.env`, and leaves the rest of it as it is.
pub fn save_variables(file: &Path, values: &BTreeMap<String, String>) -> Result<()> {
    let text = env_file::with_values(&read_or_empty(file)?, values);
    create_private_folder(file.parent().unwrap_or(Path::new(".")))
        .and_then(|()| disk::replace(file, &text))
        .with_context(|| format!("{} cannot be written", file.display()))
}

fn read_variables(file: &Path) -> Result<BTreeMap<String, String>> {
    env_file::parse(&read_or_empty(file)?).with_context(|| file.display().to_string())
}

/// The variables that hold a path, as they must be written to mean the same in any file.
fn absolute_paths(set: &BTreeMap<String, String>, file: &Path) -> BTreeMap<String, String> {
    let paths = set
        .iter()
        .filter(|(name, value)| variables::is_path(name, value));
    let absolute = |typed: &str| {
        PathBuf::from_iter(&beside(file, typed))
            .display()
            .to_string()
    };
    paths
        .map(|(name, typed)| (name.clone(), absolute(typed)))
        .collect()
}
