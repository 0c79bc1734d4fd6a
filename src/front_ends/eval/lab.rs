//! Scratch copies of Magpie. Each has an empty data folder of its own, no screen and no game; all
//! share the models and the lookups' rate limits.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{OnceCell, mpsc::unbounded_channel};

use super::Party;
use crate::{
    agent::{Agent, Answer, File, Hooks, Question, TurnError, visual_context},
    app::{
        config::Config,
        services::{NO_MODEL, Services},
    },
    base::access::identity::terminal_caller,
    engines::{
        inference::Inference,
        lookup::{Lookups, Topic},
        picture::Picture,
    },
    people::{
        memory::{Block, Learner, Memory},
        persona::Persona,
        settings::SwitchableModel,
    },
    sight::{game::Games, keepsakes::Keepsakes, labels},
    tools::{self, Context, Origin},
};

/// A part that a busy machine made late would be left out of some runs and not of others.
const LOCAL_WAIT_SECONDS: &str = "600";

pub struct Lab {
    pub party: Party,
    /// The model that does write-back.
    pub(super) learner: Party,
    pub(super) persona: Persona,
    shared: Shared,
    /// Where visual context is gathered. No turn runs here.
    viewer: Scratch,
    labels_prepared: OnceCell<()>,
}

struct Shared {
    config: Config,
    inference: Inference,
    lookups: Lookups,
}

pub(super) struct Scratch {
    pub services: Arc<Services>,
    /// Last, so that the database is closed before its folder goes.
    _folder: TempDir,
}

impl Lab {
    pub async fn open(config: &Config) -> Result<Self> {
        let (party, mut config) = (Party::main(config)?, config.clone());
        // It may lie in the real data folder, which the scratch copies are never told of.
        let persona_folder = config.persona_folder()?;
        config.choose("MAGPIE_PERSONA_DIR", &persona_folder.to_string_lossy());
        config.choose("MAGPIE_LOCAL_WAIT", LOCAL_WAIT_SECONDS);
        let shared = Shared {
            inference: config.inference()?,
            lookups: Lookups::from_variables(&|name| config.get(name))?,
            config,
        };
        let viewer = shared.scratch(&party, shared.lookups.clone()).await?;
        let persona = viewer.services.persona.load().await;
        if let Some(mistake) = &persona.mistake {
            bail!("{mistake}");
        }
        Ok(Self {
            learner: Party::learner(&shared.config)?,
            party,
            persona,
            shared,
            viewer,
            labels_prepared: OnceCell::new(),
        })
    }

    pub fn inference(&self) -> &Inference {
        &self.shared.inference
    }

    pub(super) async fn scratch(&self) -> Result<Scratch> {
        self.scratch_with(self.lookups()).await
    }

    pub(super) async fn scratch_with(&self, lookups: Lookups) -> Result<Scratch> {
        self.shared.scratch(&self.party, lookups).await
    }

    pub(super) fn lookups(&self) -> Lookups {
        self.shared.lookups.clone()
    }

    /// Who may be sent search words.
    pub(super) fn search_hosts(&self) -> Vec<String> {
        let lookups = &self.shared.lookups;
        let mut hosts = Topic::ALL.map(|topic| lookups.hosts(topic)).concat();
        hosts.sort();
        hosts.dedup();
        hosts
    }

    pub(super) fn reverse_image_host(&self) -> Option<String> {
        self.shared.lookups.reverse_image_host()
    }

    /// All that shapes a photo's visual context.
    pub(super) async fn viewing_setup(&self) -> Value {
        let inference = self.inference();
        json!([
            self.reverse_image_host(),
            inference.is_off(),
            inference.has_picture_weights().await,
            self.persona.text("labels"),
        ])
    }

    /// All that shapes a turn, apart from its message and its memory.
    pub(super) fn turn_setup(&self) -> Value {
        let context = Context {
            origin: Origin::Model {
                sees: true,
                has_room: true,
            },
            ..Context::for_person(&self.viewer.services, terminal_caller())
        };
        let prompts = ["rules", "memory/note", "only-a-picture"];
        let tools = tools::all(u32::MAX).filter(|(tool, _)| tool.is_offered(&context));
        let tools = tools.map(|(tool, _)| tool.spec(&self.persona));
        let tools = tools.map(|tool| json!([tool.name, tool.description, *tool.parameters]));
        json!([
            self.party.identity(),
            self.persona.soul.character,
            prompts.map(|name| self.persona.text(name)),
            tools.collect::<Vec<_>>(),
            self.search_hosts(),
        ])
    }

    /// All that shapes what write-back makes of some turns.
    pub(super) fn learning_setup(&self) -> Value {
        let prompts = ["extract", "decide", "profile", "photo", "interests"];
        json!([
            self.turn_setup(),
            self.inference().is_off(),
            self.learner.identity(),
            prompts.map(|name| self.persona.text(&format!("memory/{name}"))),
        ])
    }

    pub(super) async fn visual_context(&self, photo: &Picture) -> String {
        let (services, inference) = (&self.viewer.services, self.inference());
        let prepare = async || {
            if self.reverse_image_host().is_none()
                && inference.has_picture_weights().await
                && let Err(error) =
                    labels::prepare(&services.store, inference, self.persona.text("labels")).await
            {
                tracing::warn!("the visual context will have no labels, since {error}");
            }
        };
        self.labels_prepared.get_or_init(prepare).await;
        visual_context::gather(services, &only_a_photo(photo), &self.persona).await
    }

    /// One real turn.
    pub(super) async fn answer(
        &self,
        scratch: &Scratch,
        request: Question,
        hooks: Option<Arc<dyn Hooks>>,
    ) -> Result<Answer> {
        let (events, mut receiver) = unbounded_channel();
        let mut turn = Agent::new(&scratch.services, None).accept(request);
        if let Some(hooks) = hooks {
            turn.hooks = hooks;
        }
        match turn.relay(events).await {
            Err(TurnError::Model(error)) => bail!(self.party.explain(&error)),
            ended => ended?,
        }
        let mut answer = Answer::default();
        while let Ok(event) = receiver.try_recv() {
            answer.apply(event);
        }
        Ok(answer)
    }

    /// Runs the real write-back on the turns so far, and returns what the store then holds.
    pub(super) async fn learn(&self, Scratch { services, .. }: &Scratch) -> Result<Block> {
        let learner = Learner {
            model: SwitchableModel::new(Arc::clone(&self.learner.model)),
            ..services.learner(Duration::ZERO).context(NO_MODEL)?
        };
        let progress = learner.catch_up().await.context("write-back")?;
        ensure!(
            progress.set_aside == 0,
            "write-back could not learn from a message; the log says why"
        );
        services.memory.embed_waiting().await?;
        let stored = services.memory.all_in_view(terminal_caller()).await?;
        let in_force = stored.observations.into_iter().filter(|it| !it.retired);
        Ok(Block {
            profile: stored.profile,
            focus: stored.focus,
            observations: in_force.rev().map(|it| it.observation.text).collect(),
        })
    }
}

impl Shared {
    async fn scratch(&self, party: &Party, lookups: Lookups) -> Result<Scratch> {
        let folder = TempDir::with_prefix("magpie-eval-")
            .context("no scratch folder can be made; check the temporary folder's free space")?;
        let (path, mut config) = (folder.path(), self.config.clone());
        let nowhere = path.join("nothing");
        config.choose("MAGPIE_DATA_DIR", &path.to_string_lossy());
        config.choose("MAGPIE_CAPTURE_WORKER", &nowhere.to_string_lossy());

        let mut own = Services::open(&config).await?;
        let (store, inference) = (&own.store, &self.inference);
        own.keepsakes = Keepsakes::open(store.clone(), path, inference.clone(), own.ocr.clone())?;
        own.memory = Memory::new(store.clone(), inference.clone());
        own.inference = inference.clone();
        own.lookups = lookups.without_offers();
        own.main_model = Ok(SwitchableModel::new(Arc::clone(&party.model)));
        // Its answers would be counted as those of the model under test.
        own.fallback_model = None;
        own.downloads_folder = Some(path.to_owned());
        own.games = Games::new(|_| Some(nowhere.clone()));
        Ok(Scratch {
            services: Arc::new(own),
            _folder: folder,
        })
    }
}

pub(super) fn only_a_photo(photo: &Picture) -> Question {
    let mut request = Question::new(terminal_caller(), String::new(), "");
    request.files.push(File::Picture(photo.clone()));
    request
}
