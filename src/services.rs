//! Everything that a turn or a command works with, opened once.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};

use crate::{
    access::{Caller, Owner},
    config::Config,
    disk::create_private_folder,
    history,
    inference::Inference,
    keepsakes::Keepsakes,
    model::Model,
    privacy::{self, Recipients},
    screen::{Captures, Library, Screen},
    settings::Settings,
    store::{self, Store},
};

pub const NO_MODEL: &str = "no model is set up; run `magpie setup`, or set MAGPIE_MODEL, MAGPIE_MODEL_URL and MAGPIE_MODEL_KEY";

pub struct Services {
    pub data_folder: PathBuf,
    pub persona_folder: PathBuf,
    pub store: Store,
    pub keepsakes: Keepsakes,
    pub inference: Inference,
    pub captures: Captures,
    pub screen: Screen,
    /// Or why there is none. Whatever needs no model works without one.
    pub model: Result<Model, String>,
}

impl Services {
    pub async fn open(config: &Config) -> Result<Arc<Self>> {
        let data_folder = config.data_folder()?;
        let unusable = || {
            let folder = data_folder.display();
            format!("the data folder {folder} cannot be used; fix it or set MAGPIE_DATA_DIR")
        };
        for folder in ["captures", "files"] {
            create_private_folder(&data_folder.join(folder)).with_context(unusable)?;
        }
        let store = Store::open(&data_folder).with_context(unusable)?;
        store.write(history::expire).await?;
        let inference = config.inference()?;
        let keepsakes =
            Keepsakes::open(store.clone(), &data_folder, inference.clone(), config.ocr());
        Ok(Arc::new(Self {
            persona_folder: config.persona_folder()?,
            keepsakes: keepsakes.with_context(unusable)?,
            inference,
            captures: Captures::new(&data_folder),
            screen: Screen::new(config.capture_worker()),
            model: open_model(config).map_err(|error| error.to_string()),
            data_folder,
            store,
        }))
    }

    pub async fn settings(&self) -> store::Result<Settings> {
        Settings::load(&self.store).await
    }

    /// `discord` names how she reaches Discord, if she does.
    pub async fn privacy(
        &self,
        caller: Caller,
        discord: Option<String>,
    ) -> store::Result<privacy::Report> {
        let recipients = Recipients {
            model: self.model.as_ref().ok(),
            discord,
            hub: self.inference.hub_host(),
        };
        privacy::report(&self.store, caller, recipients).await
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
