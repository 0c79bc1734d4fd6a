//! Everything that a turn or a command works with, opened once.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};

use crate::{
    app::{
        config::{Config, save_variables},
        privacy,
        privacy::Recipients,
    },
    base::{
        access::{Caller, Conversation, Owner},
        activity::{Activity, Busy},
        disk::create_private_folder,
        priority::Priority,
        program, store,
        store::{Erasure, Store, folder::talk_orders::TalkOrder},
    },
    engines::{inference::Inference, lookup::Lookups, model::Model, ocr::Ocr, voice::Voice},
    people::{
        memory::{Learner, Memory},
        persona::PersonaFiles,
        retention,
        settings::{ScreenSwitch, Settings, SwitchableModel},
    },
    sight::{
        game::Games,
        keepsakes::Keepsakes,
        screen::{Captures, Library, NewestNames, Screen},
    },
};

pub const NO_MODEL: &str = "no model is set up; run `magpie setup`, or set MAGPIE_MODEL, MAGPIE_MODEL_URL and MAGPIE_MODEL_KEY";

pub struct Services {
    pub data_folder: PathBuf,
    /// The path of `magpie-capture`.
    pub capture_worker: PathBuf,
    /// Where the terminal saves a file, if not in the user's Downloads folder.
    pub downloads_folder: Option<PathBuf>,
    pub persona: PersonaFiles,
    pub store: Store,
    pub activity: Activity,
    pub keepsakes: Keepsakes,
    pub memory: Memory,
    pub lookups: Lookups,
    pub inference: Inference,
    pub ocr: Ocr,
    pub captures: Captures,
    pub newest_names: NewestNames,
    pub screen: Screen,
    pub screen_switch: ScreenSwitch,
    pub games: Games,
    pub voice: Voice,
    /// Or why there is none. Whatever needs no model works without one.
    pub main_model: Result<Arc<SwitchableModel>, String>,
    /// Takes a turn over when the main model fails.
    pub fallback_model: Option<Arc<Model>>,
    memory_model: Option<Arc<SwitchableModel>>,
    memory_delay: Duration,
    env_file: PathBuf,
    /// The turns that a self-hosted model is answering.
    local_answers: Activity,
}

impl Services {
    pub async fn open(config: &Config) -> Result<Self> {
        let data_folder = config.data_folder()?;
        let unusable = || {
            let folder = data_folder.display();
            format!("the data folder {folder} cannot be used; fix it or set MAGPIE_DATA_DIR")
        };
        for folder in Library::OWN_FOLDERS {
            create_private_folder(&data_folder.join(folder)).with_context(unusable)?;
        }
        let store = Store::open(&data_folder).with_context(unusable)?;
        retention::expire_in_bulk(&store).await?;
        program::run_background_at_lowest_priority(config.indexes_at_lowest_priority()?);
        let inference = config.inference()?;
        let ocr = config.ocr(inference.clone());
        let main_model = open_model(config)
            .map(|model| SwitchableModel::new(Arc::new(model)))
            .map_err(|error| error.to_string());
        let other_model = |variable| {
            anyhow::Ok(
                config
                    .other_model(variable)?
                    .map(Model::new)
                    .transpose()?
                    .map(Arc::new),
            )
        };
        let keepsakes =
            Keepsakes::open(store.clone(), &data_folder, inference.clone(), ocr.clone())
                .with_context(unusable)?;
        if let Erasure::Unfinished(reason) = keepsakes.finish_erasures().await {
            tracing::warn!("an earlier erasure is still unfinished, because {reason}");
        }
        let services = Self {
            persona: PersonaFiles::new(config.persona_folder()?, &data_folder),
            capture_worker: config.capture_worker(),
            downloads_folder: None,
            keepsakes,
            memory: Memory::new(store.clone(), inference.clone()),
            lookups: Lookups::from_variables(&|name| config.get(name))?,
            voice: Voice::new(
                config.voice()?,
                inference.clone(),
                store.clone(),
                &data_folder,
            ),
            inference,
            ocr,
            newest_names: NewestNames::default(),
            captures: Captures::new(&data_folder),
            screen: Screen::new(config.capture_worker(), &data_folder),
            screen_switch: ScreenSwitch::new(store.clone()),
            activity: Activity::default(),
            local_answers: Activity::default(),
            fallback_model: other_model("MAGPIE_FALLBACK_MODEL")?,
            memory_model: other_model("MAGPIE_MEMORY_MODEL")?
                .map(SwitchableModel::new)
                .or(main_model.clone().ok()),
            games: Games::new(|name| config.path(name)),
            memory_delay: config.memory_delay()?,
            env_file: config.env_file().to_owned(),
            main_model,
            data_folder,
            store,
        };
        // A damaged setting is reported by whatever needs the settings.
        let _ = services.settings().await;
        Ok(services)
    }

    /// The main model, as the settings had it when they were last read.
    pub fn model(&self) -> Result<Arc<Model>, String> {
        Ok(self.main_model.as_ref()?.get())
    }

    /// Indexing, write-back and tidying, for a process that stays.
    pub fn start_background_work(self: &Arc<Self>) {
        let services = Arc::clone(self);
        tokio::spawn(async move {
            let settings = services.settings().await.unwrap_or_default();
            services
                .newest_names
                .follow(&services.data_folder, &settings);
        });
        tokio::spawn(Priority::Background.scope(self.keepsakes.clone().index_for_ever()));
        tokio::spawn(Priority::Background.scope(self.keepsakes.clone().survey_for_ever()));
        tokio::spawn(self.keepsakes.clone().finish_erasures_for_ever());
        tokio::spawn(retention::expire_hourly(self.store.clone()));
        tokio::spawn(self.activity.clone().tidy_when_idle(self.store.clone()));
        if let Some(learner) = self.learner(self.memory_delay) {
            tokio::spawn(learner.run_for_ever());
        }
    }

    /// It takes the messages that have waited for `delay`. `None` without a model.
    pub fn learner(&self, delay: Duration) -> Option<Learner> {
        Some(Learner {
            memory: self.memory.clone(),
            model: self.memory_model.clone()?,
            persona: self.persona.clone(),
            local_answers: self.local_answers.clone(),
            delay,
        })
    }

    /// With no bot running, the end of a command is write-back's only chance. It takes no message
    /// under ten minutes old, so that a run of questions is not held up.
    pub async fn learn_what_is_due(&self) {
        if let Some(learner) = self.learner(Duration::from_secs(600))
            && let Err(error) = learner.catch_up().await
        {
            tracing::warn!("memory was not updated: {error}");
        }
    }

    /// Holds write-back's requests off a self-hosted model until the result is dropped.
    pub fn begin_answer(&self) -> Option<Busy> {
        let model = self.model().ok()?;
        model.is_self_hosted().then(|| self.local_answers.begin())
    }

    pub fn memory_model_sees(&self) -> bool {
        let model = self.memory_model.as_ref();
        model.is_some_and(|model| model.get().known_capabilities().vision)
    }

    pub async fn settings(&self) -> store::Result<Settings> {
        self.settings_now()
    }

    pub fn settings_now(&self) -> store::Result<Settings> {
        // Asked first, since the order may be stored during the read.
        let is_off = self.screen_switch.is_off_in_memory();
        let mut settings = self.store.glance(Settings::read)?;
        settings.screen &= !is_off;
        if let Ok(model) = &self.main_model {
            model.follow(&settings);
        }
        Ok(settings)
    }

    /// Sets one value from typed words.
    pub async fn change_setting(&self, caller: Caller, name: String, value: String) -> Result<()> {
        let owner = caller.owner()?;
        if name.replace('_', "-").eq_ignore_ascii_case("talk-key") {
            ensure!(
                caller.conversation == Conversation::Terminal,
                "the talk key opens the microphone, so it can be set only at the computer"
            );
            let set = move |settings: &mut Settings| settings.set_talk_key(value.trim());
            Settings::update(&self.store, owner, set).await??;
            return Ok(TalkOrder::ReadKey.send(&self.data_folder)?);
        }
        if name.eq_ignore_ascii_case("model") {
            let model = self.main_model.clone().map_err(anyhow::Error::msg)?;
            return model.choose(&self.store, owner, &value).await;
        }
        if name.eq_ignore_ascii_case("screen")
            && crate::base::text::switch(value.trim()) == Some(false)
        {
            self.screen_switch.turn_off(owner);
        }
        let days = self.settings_now().map(|it| it.history_days).ok();
        let set = move |settings: &mut Settings| settings.set(&name, &value);
        Settings::update(&self.store, owner, set).await??;
        // Otherwise the next turn would erase all that has expired in one transaction.
        if self
            .settings_now()
            .is_ok_and(|it| Some(it.history_days) < days)
        {
            retention::expire_all(&self.store).await?;
        }
        Ok(())
    }

    /// It holds at once in this process, and in the others from their next start.
    pub fn turn_model_search_on(&self, _: Owner) -> Result<()> {
        let on = [("MAGPIE_MODEL_SEARCH".to_owned(), "on".to_owned())];
        save_variables(&self.env_file, &on.into())?;
        self.lookups.turn_model_search_on();
        Ok(())
    }

    /// `discord` names how she reaches Discord, if she does.
    pub async fn privacy(
        &self,
        caller: Caller,
        discord: Option<String>,
    ) -> store::Result<privacy::Report> {
        self.settings().await?;
        let (model, memory_model) = (self.model(), self.memory_model.as_ref().map(|it| it.get()));
        let recipients = Recipients {
            model: model.as_deref().ok(),
            fallback_model: self.fallback_model.as_deref(),
            memory_model: memory_model.as_deref(),
            lookups: &self.lookups,
            speech: self.voice.api(),
            discord,
            hub: self.inference.hub_host(),
        };
        privacy::report(&self.store, caller, recipients, self.screen.shared()).await
    }

    pub async fn library(&self, owner: Owner) -> store::Result<Library> {
        Ok(Library::new(
            owner,
            &self.data_folder,
            &self.settings().await?,
        ))
    }
}

pub fn open_model(config: &Config) -> Result<Model> {
    Ok(Model::new(config.model()?.context(NO_MODEL)?)?)
}
