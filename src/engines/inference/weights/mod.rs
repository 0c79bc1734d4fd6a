//! Where a model's files come from: the disk if they are there, or else the hub.

mod checkpoint;
mod hub;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use checkpoint::standard_hub_cache;
pub use checkpoint::{Checkpoint, ModelFiles, PinnedFile};
use hub::{Download, Failure};
use tokio::sync::{Mutex, watch};
use url::Url;

use super::InferenceError;
use crate::base::blocking::blocking;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Debug, PartialEq)]
pub enum Weights {
    Off,
    Hub {
        endpoint: Url,
    },
    /// Only ever read.
    Folder(PathBuf),
}

impl Weights {
    /// From the values of `MAGPIE_LOCAL_MODELS` and `HF_ENDPOINT`. Only the second can be invalid.
    pub fn from_settings(
        local_models: Option<&str>,
        endpoint: Option<&str>,
    ) -> Result<Self, url::ParseError> {
        let [local_models, endpoint] =
            [local_models, endpoint].map(|value| value.filter(|value| !value.is_empty()));
        Ok(match local_models {
            None => Self::Hub {
                endpoint: endpoint.unwrap_or(DEFAULT_ENDPOINT).parse()?,
            },
            Some(value) if value.eq_ignore_ascii_case("off") => Self::Off,
            Some(folder) => Self::Folder(folder.into()),
        })
    }
}

pub struct WeightStore {
    weights: Weights,
    cache_folder: PathBuf,
    hub_cache: Option<PathBuf>,
    stall_limit: Duration,
    progress: watch::Sender<Option<(u64, u64)>>,
    /// Each model's last failed download. Held during a download, so that there is one at a time.
    failures: Mutex<HashMap<&'static str, (Instant, InferenceError)>>,
}

impl WeightStore {
    pub fn new(weights: Weights, cache_folder: PathBuf) -> Self {
        Self {
            weights,
            cache_folder,
            hub_cache: standard_hub_cache(),
            stall_limit: hub::STALL_LIMIT,
            progress: watch::Sender::new(None),
            failures: Mutex::default(),
        }
    }

    pub fn is_off(&self) -> bool {
        self.weights == Weights::Off
    }

    pub fn hub_host(&self) -> Option<&str> {
        match &self.weights {
            Weights::Hub { endpoint } => endpoint.host_str(),
            Weights::Off | Weights::Folder(_) => None,
        }
    }

    pub fn progress(&self) -> watch::Receiver<Option<(u64, u64)>> {
        self.progress.subscribe()
    }

    pub async fn has(self: &Arc<Self>, checkpoint: &'static Checkpoint) -> bool {
        self.find(checkpoint).await.is_ok()
    }

    pub async fn obtain(
        self: &Arc<Self>,
        checkpoint: &'static Checkpoint,
    ) -> Result<ModelFiles, InferenceError> {
        match (self.find(checkpoint).await, &self.weights) {
            (Ok(files), _) => Ok(files),
            (Err(_), Weights::Off) => Err(InferenceError::Off),
            (Err(missing), Weights::Folder(folder)) => Err(InferenceError::NotInFolder {
                folder: folder.clone(),
                model: checkpoint.to_string(),
                file: missing.name,
                bytes: missing.bytes,
            }),
            (Err(_), Weights::Hub { endpoint }) => {
                // A task of its own outlives a caller that stops waiting.
                let task = tokio::spawn(
                    self.clone()
                        .download_unless_just_failed(checkpoint, endpoint.clone()),
                );
                task.await.map_err(|_| InferenceError::ShuttingDown)?
            }
        }
    }

    async fn find(
        self: &Arc<Self>,
        checkpoint: &'static Checkpoint,
    ) -> Result<ModelFiles, &'static PinnedFile> {
        let store = self.clone();
        blocking(move || checkpoint.find(&store.folders(checkpoint))).await
    }

    fn folders(&self, checkpoint: &Checkpoint) -> Vec<PathBuf> {
        match &self.weights {
            Weights::Off => Vec::new(),
            Weights::Folder(root) => checkpoint.folders_under(root),
            Weights::Hub { .. } => {
                let shared = self
                    .hub_cache
                    .iter()
                    .map(|cache| checkpoint.folder_in_hub_cache(cache));
                [checkpoint.download_folder(&self.cache_folder)]
                    .into_iter()
                    .chain(shared)
                    .collect()
            }
        }
    }

    async fn download_unless_just_failed(
        self: Arc<Self>,
        checkpoint: &'static Checkpoint,
        endpoint: Url,
    ) -> Result<ModelFiles, InferenceError> {
        let mut failures = self.failures.lock().await;
        if let Some((failed_at, error)) = failures.get(checkpoint.tensors.sha256)
            && failed_at.elapsed() < RETRY_AFTER
        {
            return Err(error.clone());
        }
        let outcome = self.download(checkpoint, &endpoint).await;
        self.progress
            .send_if_modified(|progress| progress.take().is_some());
        if let Err(error) = &outcome {
            failures.insert(checkpoint.tensors.sha256, (Instant::now(), error.clone()));
        }
        outcome
    }

    async fn download(
        &self,
        checkpoint: &'static Checkpoint,
        endpoint: &Url,
    ) -> Result<ModelFiles, InferenceError> {
        let total = match checkpoint.vocabulary.name == checkpoint.tensors.name {
            true => checkpoint.tensors.bytes,
            false => checkpoint.vocabulary.bytes + checkpoint.tensors.bytes,
        };
        let report_after = |earlier: u64| {
            move |bytes: u64| {
                self.progress
                    .send_replace(Some((total.min(earlier + bytes), total)));
            }
        };
        let vocabulary = self
            .download_file(
                checkpoint,
                &checkpoint.vocabulary,
                endpoint,
                &report_after(0),
            )
            .await?;
        let report = report_after(checkpoint.vocabulary.bytes);
        let tensors = self
            .download_file(checkpoint, &checkpoint.tensors, endpoint, &report)
            .await?;
        Ok(ModelFiles {
            tensors,
            vocabulary,
        })
    }

    async fn download_file(
        &self,
        checkpoint: &Checkpoint,
        file: &'static PinnedFile,
        endpoint: &Url,
        report: &(dyn Fn(u64) + Sync),
    ) -> Result<PathBuf, InferenceError> {
        let folders = self.folders(checkpoint);
        if let Some(path) = blocking(move || file.find(&folders)).await {
            return Ok(path);
        }
        let endpoint = endpoint.as_str().trim_end_matches('/');
        let url = format!(
            "{endpoint}/{checkpoint}/resolve/{}/{}",
            checkpoint.revision, file.name
        );
        let (model, folder) = (
            checkpoint.to_string(),
            checkpoint.download_folder(&self.cache_folder),
        );
        match (Download {
            url,
            file,
            folder: &folder,
            stall_limit: self.stall_limit,
            report,
        })
        .run()
        .await
        {
            Ok(()) => Ok(folder.join(file.name)),
            Err(Failure::Network(cause)) => Err(InferenceError::Download { model, cause }),
            Err(Failure::Disk(error)) => Err(InferenceError::Save {
                model,
                folder,
                cause: error.to_string(),
            }),
        }
    }
}
