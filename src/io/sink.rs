//! Where an output's bytes go.

use std::fmt;
use std::io::Cursor;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::tiff;
use super::whole_file::{ReadWriteSeek, WholeFile};
use crate::error::Result;

/// A TIFF file that is open from its first page on.
#[derive(Default)]
pub(super) struct Stack(Mutex<Option<(WholeFile, tiff::Writer)>>);

#[derive(Clone)]
pub(super) enum Sink {
    File,
    Memory(Arc<Mutex<Vec<u8>>>),
    Stack(Arc<Stack>),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stack {
    pub fn add_page(
        &self,
        path: &Path,
        add: impl FnOnce(&mut tiff::Writer, &mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<()> {
        let open = lock(&self.0).take();
        let (mut file, mut writer) = match open {
            Some(open) => open,
            None => (WholeFile::open(path)?, tiff::Writer::default()),
        };
        add(&mut writer, &mut file)?;
        *lock(&self.0) = Some((file, writer));
        Ok(())
    }
}

impl Sink {
    pub fn write(
        &self,
        path: &Path,
        encode: impl FnOnce(&mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<()> {
        if let Self::Memory(bytes) = self {
            let mut out = Cursor::new(Vec::new());
            encode(&mut out)?;
            *lock(bytes) = out.into_inner();
            return Ok(());
        }
        let mut file = WholeFile::open(path)?;
        encode(&mut file)?;
        file.commit()
    }

    /// Commits a stack after a `last_step`, or hands over what is in memory.
    pub fn finish(
        &self,
        last_step: impl FnOnce(&mut dyn ReadWriteSeek) -> Result<()>,
    ) -> Result<Vec<u8>> {
        match self {
            Self::Memory(bytes) => return Ok(std::mem::take(&mut lock(bytes))),
            Self::Stack(stack) => {
                if let Some((mut file, writer)) = lock(&stack.0).take() {
                    writer.finish(&mut file)?;
                    last_step(&mut file)?;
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
