//! The Files library, and the jail around it.
//!
//! Every file is opened through a `cap_std` handle on its root folder, so the operating system,
//! not a string comparison, keeps links and `..` from leading out.

use std::{
    cmp::Reverse,
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use cap_std::{ambient_authority, fs::Dir};
use walkdir::WalkDir;

use crate::{
    base::{
        access::Owner,
        blocking::blocking,
        disk::file_name,
        text::{folded, quoted},
    },
    engines::picture::{self, Picture, PictureError},
    people::settings::Settings,
};

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error("{0} is outside the Files library; give the name of a picture in it")]
    Outside(String),
    #[error("the Files library has no picture named {0}")]
    NotFound(String),
    #[error("{0} {1}")]
    BadPicture(String, PictureError),
    #[error("{0} cannot be read ({1})")]
    Unreadable(String, io::Error),
}

#[derive(Clone, PartialEq)]
pub struct Library {
    roots: Vec<PathBuf>,
}

#[derive(Clone)]
pub(super) struct Listed {
    /// As [`Library::open`] takes it.
    pub name: String,
    pub file: PathBuf,
    pub modified: SystemTime,
}

struct LibraryEntry<'a> {
    root: &'a Path,
    /// Below the root.
    path: PathBuf,
    modified: SystemTime,
}

impl Library {
    /// In the data folder.
    pub const OWN_FOLDERS: [&str; 2] = ["captures", "files"];
    /// [`Self::open`] takes this as a name of the newest picture.
    pub(super) const NEWEST: &str = "*";

    pub fn new(_: Owner, data_folder: &Path, settings: &Settings) -> Self {
        Self::unchecked(data_folder, settings)
    }

    /// For background work, which shows nobody anything.
    pub(super) fn unchecked(data_folder: &Path, settings: &Settings) -> Self {
        let own = Self::OWN_FOLDERS.map(|name| data_folder.join(name));
        let roots = own.into_iter().chain(settings.folders.iter().cloned());
        Self {
            roots: roots.collect(),
        }
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.roots
    }

    /// The names of the newest pictures, as [`Self::open`] takes them. It reads every folder.
    pub async fn newest(self, count: usize) -> Vec<String> {
        let newest = blocking(move || self.newest_pictures(count)).await;
        newest.into_iter().map(|picture| picture.name).collect()
    }

    pub(super) fn newest_pictures(&self, count: usize) -> Vec<Listed> {
        let entries = self.entries(is_named_as_picture).into_iter();
        entries
            .filter_map(LibraryEntry::listed)
            .take(count)
            .collect()
    }

    /// `None` unless `file` is a picture in the library now.
    pub(super) fn picture_at(&self, file: &Path) -> Option<Listed> {
        let metadata = file.symlink_metadata().ok().filter(|it| !it.is_dir())?;
        self.roots.iter().find_map(|root| {
            let path = file.strip_prefix(root).ok()?.to_owned();
            LibraryEntry {
                root,
                path,
                modified: metadata.modified().ok()?,
            }
            .listed()
        })
    }

    pub async fn open(self, wanted: &str) -> Result<Picture, LibraryError> {
        let wanted = wanted.trim().to_owned();
        let (name, bytes) = blocking(move || self.read(&wanted)).await?;
        let picture = Picture::open(name.clone(), bytes).await;
        picture.map_err(|error| LibraryError::BadPicture(quoted(&name), error))
    }

    /// Three passes: the path, the exact base name, then the base name in any case or extension.
    fn read(&self, wanted: &str) -> Result<(String, Vec<u8>), LibraryError> {
        let path = inside_path(wanted).ok_or_else(|| LibraryError::Outside(quoted(wanted)))?;
        let name = file_name(&path);
        let loose = loose_name(&name);

        let mut found = self.at_path(&path)?;
        if found.is_empty() {
            found = self.entries(|path| match wanted {
                Self::NEWEST => is_named_as_picture(path),
                _ => loose_name(&file_name(path)) == loose,
            });
            if found.iter().any(|entry| file_name(&entry.path) == name) {
                found.retain(|entry| file_name(&entry.path) == name);
            }
        }
        // A capture's note has the same loose name and is newer, so non-pictures are passed over.
        let mut first_fault = None;
        for entry in found {
            match entry.read() {
                Ok(bytes) => return Ok((file_name(&entry.path), bytes)),
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        Err(first_fault.unwrap_or_else(|| LibraryError::NotFound(quoted(wanted))))
    }

    /// What `path` names when it starts with a root's own name, as in `captures/a.jpg`, or when it
    /// leads down from a root. A bare name is left to the second pass, where the newest wins.
    fn at_path(&self, path: &Path) -> Result<Vec<LibraryEntry<'_>>, LibraryError> {
        let mut found = Vec::new();
        for root in self.roots.iter().filter(|_| path.iter().count() > 1) {
            let Ok(jail) = Dir::open_ambient_dir(root, ambient_authority()) else {
                continue;
            };
            let below = path.strip_prefix(file_name(root)).unwrap_or(path);
            match jail
                .metadata(below)
                .and_then(|metadata| metadata.modified())
            {
                Ok(modified) => found.push(LibraryEntry {
                    root,
                    path: below.to_owned(),
                    modified: modified.into_std(),
                }),
                Err(error) if is_escape(&error) => {
                    return Err(LibraryError::Outside(quoted(&path.to_string_lossy())));
                }
                Err(_) => {}
            }
        }
        found.sort_by_key(|entry| Reverse(entry.modified));
        Ok(found)
    }

    /// Every file and link under the roots, with its root. Links are not followed.
    fn files(&self) -> impl Iterator<Item = (&Path, walkdir::DirEntry)> {
        self.roots.iter().flat_map(|root| {
            let all = WalkDir::new(root).min_depth(1).into_iter().flatten();
            all.filter(|file| !file.file_type().is_dir())
                .map(move |file| (root.as_path(), file))
        })
    }

    pub(super) fn has_more_files_than(&self, count: usize) -> bool {
        self.files().nth(count).is_some()
    }

    /// Newest first. Reading a file's date takes longer than listing it, so names are judged first.
    fn entries(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<LibraryEntry<'_>> {
        let wanted = self.files().filter(|(_, file)| is_wanted(file.path()));
        let mut entries = Vec::from_iter(wanted.filter_map(|(root, file)| {
            Some(LibraryEntry {
                root,
                path: file.path().strip_prefix(root).ok()?.to_owned(),
                modified: file.metadata().ok()?.modified().ok()?,
            })
        }));
        entries.sort_by_key(|entry| Reverse(entry.modified));
        entries
    }
}

impl LibraryEntry<'_> {
    fn listed(self) -> Option<Listed> {
        is_named_as_picture(&self.path).then(|| Listed {
            name: self.library_path(),
            file: self.root.join(&self.path),
            modified: self.modified,
        })
    }

    fn library_path(&self) -> String {
        let parts: Vec<_> = self
            .path
            .iter()
            .map(|part| part.to_string_lossy())
            .collect();
        format!("{}/{}", file_name(self.root), parts.join("/"))
    }

    fn read(&self) -> Result<Vec<u8>, LibraryError> {
        let read = || {
            let jail = Dir::open_ambient_dir(self.root, ambient_authority())?;
            // Opening a pipe or a device could block for ever.
            if !jail.metadata(&self.path)?.is_file() {
                return Ok(Vec::new());
            }
            picture::read_bounded(jail.open(&self.path)?)
        };
        let name = quoted(&self.library_path());
        match read() {
            Ok(bytes) if picture::looks_like_picture(&bytes) => Ok(bytes),
            Ok(_) => Err(LibraryError::BadPicture(name, PictureError::NotAPicture)),
            Err(error) if is_escape(&error) => Err(LibraryError::Outside(name)),
            Err(error) => Err(LibraryError::Unreadable(name, error)),
        }
    }
}

/// `cap_std` reports an escape as a permission error of its own, with no code from the system.
fn is_escape(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

/// `None` for anything that points outside on any system: `..`, a root, a drive, a share or a URL.
fn inside_path(wanted: &str) -> Option<PathBuf> {
    let has_drive = matches!(wanted.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let is_rooted =
        wanted.starts_with(['/', '\\']) || wanted.starts_with("~/") || wanted.contains(":/");
    let parts = wanted
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."));
    let climbs = parts.clone().any(|part| part.trim_end() == "..");
    (!has_drive && !is_rooted && !climbs && !wanted.contains('\0')).then(|| parts.collect())
}

fn is_named_as_picture(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    image::ImageFormat::from_extension(&extension).is_some()
        || extension == "heic"
        || extension == "heif"
        || extension == "jxl"
}

/// Folded, and without an extension. The end of "Screenshot at 10.30.15" is not one.
fn loose_name(name: &str) -> String {
    let is_extension = |end: &str| end.len() <= 4 && end.chars().all(|c| c.is_ascii_alphabetic());
    match name.rsplit_once('.') {
        Some((stem, end)) if is_extension(end) => folded(stem),
        _ => folded(name),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use proptest::{prelude::*, test_runner::TestRunner};

    use super::*;

    const PICTURE: &[u8] = include_bytes!("../../../tests/fixtures/pictures/palette.png");

    #[test]
    fn no_name_leads_out_of_the_library() {
        let home = tempfile::tempdir().unwrap();
        let (root, secret) = (home.path().join("files"), home.path().join("secret.png"));
        fs::create_dir_all(root.join("sub")).unwrap();
        fs::write(root.join("sub/inside.png"), PICTURE).unwrap();
        fs::write(&secret, [PICTURE, b"secret"].concat()).unwrap();
        symlink(&secret, root.join("link.png")).unwrap();
        symlink("../../secret.png", root.join("sub/secret.png")).unwrap();
        symlink("..", root.join("up")).unwrap();
        let library = Library { roots: vec![root] };
        assert_eq!(library.read("INSIDE").unwrap().1, PICTURE);

        let folders = format!(
            r"((files|sub|up|\.|\.\.|\.\. |C:|~|%2e%2e|\x00|{}|)[/\\]){{0,4}}",
            regex_lite::escape(home.path().to_str().unwrap())
        );
        let names = format!(r"{folders}(secret|SECRET|link|inside)(\.png|/| |)");
        let names = prop::string::string_regex(&names).unwrap();
        let mut runner = TestRunner::new(crate::base::seeded::cases(1000));
        let stays_inside = |name: String| {
            prop_assert!(
                library
                    .read(&name)
                    .ok()
                    .is_none_or(|(_, bytes)| bytes == PICTURE)
            );
            Ok(())
        };
        runner.run(&names, stays_inside).unwrap();
    }
}
