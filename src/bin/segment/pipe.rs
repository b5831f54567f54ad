//! Writing frames to standard output while the next is worked on.

use std::io::{Error, Result, Write};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

/// It holds one frame at most. A failure shows at the next call.
#[derive(Default)]
pub struct Pipe(Mutex<Option<JoinHandle<Result<()>>>>);

impl Pipe {
    pub fn write(&self, bytes: Vec<u8>) -> Result<()> {
        self.flush()?;
        let write = move || {
            let mut out = std::io::stdout();
            out.write_all(&bytes).and_then(|()| out.flush())
        };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(std::thread::Builder::new().spawn(write)?);
        Ok(())
    }

    pub fn flush(&self) -> Result<()> {
        let writing = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        writing.map_or(Ok(()), |own| {
            own.join().map_err(|_| Error::other("writing failed"))?
        })
    }
}

/// The frames before a faulty one still come out whole.
impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
