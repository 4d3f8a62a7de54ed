//! The `.npz` format: a zip archive of `.npy` files.

use super::{Key, invalid, npy};
use crate::error::quoted;
use crate::{Data, Output};
use std::io::{self, Read, Seek, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub(super) struct Archive<R> {
    zip: ZipArchive<R>,
    /// One for each member, in order.
    pub keys: Vec<String>,
}

impl<R: Read + Seek> Archive<R> {
    pub fn open(file: R) -> io::Result<Archive<R>> {
        let zip = ZipArchive::new(file);
        let zip =
            zip.map_err(|error| invalid(format!("it is not an .npz file, or it is cut short ({error})")))?;
        let names = zip.file_names_raw().map(String::from_utf8_lossy);
        let keys = names.map(|name| name.strip_suffix(".npy").unwrap_or(&name).to_owned()).collect();
        Ok(Archive { zip, keys })
    }

    pub fn read(&mut self, key: Key) -> io::Result<Data<'static>> {
        let (Key::Exactly(name) | Key::Preferably(name)) = key;
        let only = (matches!(key, Key::Preferably(_)) && self.keys.len() == 1).then_some(0);
        let Some(index) = self.keys.iter().rposition(|known| known == name).or(only) else {
            let held = if self.keys.is_empty() { "none".into() } else { quoted(&self.keys) };
            return Err(invalid(format!("it has no array named '{name}'; it has {held}")));
        };
        let read = |mut member: zip::read::ZipFile<_>| {
            let length = member.size();
            let data = npy::read(&mut member, Some(length))?;
            // The checksum is tested only at the member's end.
            match member.read(&mut [0])? {
                0 => Ok(data),
                _ => Err(invalid("it is longer than its header says")),
            }
        };
        let data = self.zip.by_index(index).map_err(io::Error::from).and_then(read);
        data.map_err(|error| invalid(format!("array '{}': {error}", self.keys[index])))
    }
}

pub(super) fn write(file: impl Write + Seek, outputs: &[Output]) -> io::Result<()> {
    let mut zip = ZipWriter::new(file);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for output in outputs {
        zip.start_file(format!("{}.npy", output.name), options)?;
        npy::write(&mut zip, output)?;
    }
    zip.finish()?;
    Ok(())
}
