//! A model's files as pinned on the hub, and the places on disk where they may lie.

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

pub struct Checkpoint {
    pub publisher: &'static str,
    pub name: &'static str,
    pub revision: &'static str,
    pub tensors: PinnedFile,
    /// A model that has none gives its tensors again.
    pub vocabulary: PinnedFile,
}

pub struct PinnedFile {
    /// Its path in the repository.
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct ModelFiles {
    pub tensors: PathBuf,
    pub vocabulary: PathBuf,
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.publisher, self.name)
    }
}

impl Checkpoint {
    /// Its files, each from the first of `folders` that has it; or the one that none has.
    pub fn find(&self, folders: &[PathBuf]) -> Result<ModelFiles, &PinnedFile> {
        Ok(ModelFiles {
            tensors: self.tensors.find(folders).ok_or(&self.tensors)?,
            vocabulary: self.vocabulary.find(folders).ok_or(&self.vocabulary)?,
        })
    }

    pub fn download_folder(&self, cache_folder: &Path) -> PathBuf {
        cache_folder.join(self.name).join(self.revision)
    }

    pub fn folder_in_hub_cache(&self, hub_cache: &Path) -> PathBuf {
        self.snapshots(hub_cache).join(self.revision)
    }

    /// Every way in which a person may have laid it out under `root`.
    pub fn folders_under(&self, root: &Path) -> Vec<PathBuf> {
        let mut folders = vec![
            root.join(self.name),
            root.join(self.publisher).join(self.name),
        ];
        folders.push(self.download_folder(root));
        for snapshots in [
            self.snapshots(root),
            self.snapshots(&root.join("hub")),
            root.join("snapshots"),
        ] {
            folders.push(snapshots.join(self.revision));
            // A later revision often changes only the model card.
            folders.extend(
                fs::read_dir(snapshots)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path()),
            );
        }
        folders.push(root.to_owned());
        folders
    }

    fn snapshots(&self, hub_cache: &Path) -> PathBuf {
        hub_cache
            .join(format!("models--{}--{}", self.publisher, self.name))
            .join("snapshots")
    }
}

impl PinnedFile {
    /// The size tells a cut copy or another model apart. Hashing would take longer than loading.
    pub fn find(&self, folders: &[PathBuf]) -> Option<PathBuf> {
        let bare = self.name.rsplit('/').next().unwrap_or(self.name);
        let mut paths = folders
            .iter()
            .flat_map(|folder| [folder.join(self.name), folder.join(bare)]);
        paths.find(|path| {
            fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == self.bytes)
        })
    }
}

/// Where Hugging Face's own tools keep what they download.
pub fn standard_hub_cache() -> Option<PathBuf> {
    let folder = |variable| {
        env::var_os(variable)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let caches = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || folder("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    folder("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
}
