//! Where an output's bytes go.

use std::fmt;
use std::io::{Cursor, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::tiff;
use super::whole_file::WholeFile;
use crate::error::Result;

pub(super) trait Stream: Write + Seek {}

impl<T: Write + Seek> Stream for T {}

#[derive(Clone)]
pub(super) enum Sink {
    File,
    Memory(Arc<Mutex<Vec<u8>>>),
    /// A TIFF file that is open from its first page on.
    Stack(Arc<Mutex<Option<(WholeFile, tiff::Writer)>>>),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sink {
    pub fn write(
        &self,
        path: &Path,
        encode: impl FnOnce(&mut dyn Stream) -> Result<()>,
    ) -> Result<()> {
        if let Self::Memory(bytes) = self {
            let mut out = Cursor::new(Vec::new());
            encode(&mut out)?;
            *lock(bytes) = out.into_inner();
            return Ok(());
        }
        let mut file = WholeFile::open(path)?;
        encode(&mut file.out)?;
        file.commit()
    }

    /// A whole TIFF file, or in a stack its next page.
    pub fn write_page(
        &self,
        path: &Path,
        add: impl FnOnce(&mut tiff::Writer, &mut dyn Stream) -> Result<()>,
    ) -> Result<()> {
        let Self::Stack(stack) = self else {
            return self.write(path, |out| {
                let mut writer = tiff::Writer::default();
                add(&mut writer, out)?;
                writer.finish(out)
            });
        };
        let open = lock(stack).take();
        let (mut file, mut writer) = match open {
            Some(open) => open,
            None => (WholeFile::open(path)?, tiff::Writer::for_stack()),
        };
        add(&mut writer, &mut file.out)?;
        *lock(stack) = Some((file, writer));
        Ok(())
    }

    /// Commits a stack, or hands over what is in memory.
    pub fn finish(&self) -> Result<Vec<u8>> {
        match self {
            Self::Memory(bytes) => return Ok(std::mem::take(&mut lock(bytes))),
            Self::Stack(stack) => {
                if let Some((mut file, writer)) = lock(stack).take() {
                    writer.finish(&mut file.out)?;
                    file.commit()?;
                }
            }
            Self::File => {}
        }
        Ok(Vec::new())
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File => "File",
            Self::Memory(_) => "Memory",
            Self::Stack(_) => "Stack",
        })
    }
}
