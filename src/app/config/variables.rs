//! The names of her variables, so that a mistyped name can be told.

use crate::engines::model::PROVIDERS;

const PREFIX: &str = "MAGPIE_";

/// Each follows the prefix.
const OWN: &str = "CAPTURE_WORKER CLONE DATA_DIR DISCORD_API ELITE_JOURNAL_DIR ENV_FILE ESPEAK INDEXING_PRIORITY \
    LOCAL_MODELS LOCAL_WAIT LOG LOOKUPS LOOKUP_API LOOKUP_CONTACT MEMORY_DELAY MODEL_SEARCH OCR_LANGUAGES \
    OWNER_IDS PERSONA_DIR REVERSE_IMAGE SEARXNG_URL SPEECH_KEY SPEECH_LANGUAGE SPEECH_STT_MODEL \
    SPEECH_TTS_MODEL SPEECH_URL TERMINAL_PICTURES TESSERACT WELCOME WHISPER";
/// Those of them that name a file or a folder.
const PATHS: &str =
    "CAPTURE_WORKER DATA_DIR ELITE_JOURNAL_DIR ESPEAK LOCAL_MODELS PERSONA_DIR TESSERACT";
const MODELS: [&str; 4] = ["MODEL", "FALLBACK_MODEL", "JUDGE_MODEL", "MEMORY_MODEL"];
/// Each may follow each model's name.
const MODEL_PARTS: [&str; 9] = [
    "",
    "_API",
    "_CONTEXT",
    "_KEY",
    "_PRICE",
    "_REASONING",
    "_TIMEOUT",
    "_URL",
    "_VISION",
];
/// Other programs use these too, as they do the models' keys.
const SHARED: &str = "ANTHROPIC_WORKSPACE_ID DISCORD_TOKEN BRAVE_API_KEY GOOGLE_VISION_API_KEY HF_ENDPOINT SERPAPI_API_KEY SERPER_API_KEY";

fn own() -> impl Iterator<Item = String> {
    let models = MODELS
        .iter()
        .flat_map(|model| MODEL_PARTS.map(|part| format!("{model}{part}")));
    OWN.split(' ')
        .map(str::to_owned)
        .chain(models)
        .map(|name| format!("{PREFIX}{name}"))
}

pub fn is_path(name: &str, value: &str) -> bool {
    let is_switch = name == "MAGPIE_LOCAL_MODELS" && value.eq_ignore_ascii_case("off");
    !is_switch
        && PATHS
            .split(' ')
            .any(|it| name.strip_prefix(PREFIX) == Some(it))
}

fn is_model_key(name: &str) -> bool {
    PROVIDERS
        .iter()
        .any(|provider| provider.key_variable == Some(name))
}

fn is_known(name: &str) -> bool {
    is_model_key(name) || SHARED.split(' ').any(|it| it == name) || own().any(|it| it == name)
}

/// The warning for a name that looks like hers and is not. The tests have variables of their own.
pub fn warning(name: &str) -> Option<String> {
    if !name.starts_with(PREFIX) || name.starts_with("MAGPIE_TEST_") || is_known(name) {
        return None;
    }
    let unprefixed = &name[PREFIX.len()..];
    let nearest = match is_known(unprefixed) {
        true => unprefixed.to_owned(),
        false => own().min_by_key(|known| strsim::damerau_levenshtein(known, name))?,
    };
    let name = crate::base::text::one_line(name);
    Some(format!(
        "{name} is not one of her variables, and is ignored; the nearest is {nearest}"
    ))
}
