//! A file that is being written, and takes the place of the old one only when it is whole.
//!
//! On Linux it has no name until then, so not even a signal that ends the process leaves a part of it.

use super::{invalid, writing};
use crate::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

pub(super) struct Pending<'a> {
    /// As the user spelt it.
    given: &'a Path,
    destination: PathBuf,
    file: File,
    name: Option<TempPath>,
}

impl<'a> Pending<'a> {
    /// It has the permissions of the file that it will replace, or else those of any new file.
    pub fn new(
        given: &'a Path,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Pending<'a>, Error> {
        writing(given, || {
            let destination = destination(given)?;
            let (file, name) = match nameless::create(destination.parent().unwrap_or(&destination)) {
                Ok(file) => (file, None),
                Err(_) => {
                    let create = |name: &Path| File::options().write(true).create_new(true).open(name);
                    let (file, name) = hidden_beside(&destination, create)?.into_parts();
                    (file, Some(name))
                }
            };
            let existing = destination.metadata().ok();
            existing.iter().try_for_each(|existing| file.set_permissions(existing.permissions()))?;
            let mut writer = BufWriter::new(&file);
            fill(&mut writer).and_then(|()| writer.flush())?;
            drop(writer);
            if existing.is_some() {
                // Some file systems tell only now that they are full.
                file.sync_data()?;
            }
            Ok(Pending { given, destination, file, name })
        })
    }

    pub fn holding(given: &'a Path, bytes: impl AsRef<[u8]>) -> Result<Pending<'a>, Error> {
        Pending::new(given, |file| file.write_all(bytes.as_ref()))
    }

    /// Names take room too, so every file gets one before any old file goes.
    pub fn replace_all(files: impl IntoIterator<Item = Pending<'a>>) -> Result<(), Error> {
        let mut named = Vec::new();
        for Pending { given, destination, file, name } in files {
            let link =
                || Ok(hidden_beside(&destination, |name| nameless::link(&file, name))?.into_temp_path());
            named.push((given, writing(given, || name.map_or_else(link, Ok))?, destination));
        }
        named.into_iter().try_for_each(|(given, name, destination)| {
            writing(given, || name.persist(destination).map_err(|failure| failure.error))
        })
    }
}

/// Writing goes through a symbolic link, and never replaces a folder or a device.
fn destination(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Ok(existing) if existing.is_file() => Ok(existing),
        Ok(_) => Err(invalid("it is not a regular file")),
        Err(_) => std::path::absolute(path),
    }
}

fn hidden_beside<T>(path: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".matrixc").make_in(path.parent().unwrap_or(path), create)
}

#[cfg(target_os = "linux")]
mod nameless {
    use super::{File, Path, io};
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;

    /// Fails on a file system that has no such files, and where `link` could not find it.
    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666))?);
        std::fs::metadata(path_of(&file)).map(|_| file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn path_of(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
