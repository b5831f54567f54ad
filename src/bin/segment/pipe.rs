//! Writing a frame to standard output on another thread, while the next frame is being computed.

use std::io::{Error, Result, Write};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

/// Standard output, with at most one frame being written in the background. A failure to write is
/// returned by the next call.
#[derive(Default)]
pub struct Pipe(Mutex<Option<JoinHandle<Result<()>>>>);

impl Pipe {
    /// Waits until the previous frame has been written to standard output, and then starts writing
    /// `bytes` there on a background thread.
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

    /// Waits until any frame that a background thread is writing to standard output has been
    /// written, and returns that write's error.
    pub fn flush(&self) -> Result<()> {
        let writing = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        writing.map_or(Ok(()), |thread| {
            thread.join().map_err(|_| Error::other("writing failed"))?
        })
    }
}

/// Waits for the last frame, so that the frames before a faulty one still come out whole.
impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
