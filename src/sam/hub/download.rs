//! Downloading one file over HTTP, with timeouts, retries, resumption and a checksum.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use indicatif::ProgressBar;
use sha2::{Digest, Sha256};
use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::cache_error;
use crate::error::{Error, ErrorKind, Result};
use crate::progress::Progress;

/// A download gives up after this many attempts in a row that got no further than the ones before.
const MAX_FRUITLESS_ATTEMPTS: u32 = 4;
/// The pause before a download is tried again. It doubles with each attempt in a row that receives
/// no new bytes.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const BUFFER_BYTES: usize = 1 << 16;

/// A file on the server, whose size and checksum are known beforehand.
#[derive(Clone, Copy)]
pub(super) struct RemoteFile<'a> {
    pub name: &'a str,
    pub size: u64,
    /// The SHA-256 of its contents, in hexadecimal.
    pub sha256: &'a str,
}

impl RemoteFile<'_> {
    /// Returns whether `bytes` have this file's checksum.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        let digest = Sha256::digest(bytes);
        String::from_iter(digest.iter().map(|byte| format!("{byte:02x}"))) == self.sha256
    }
}

/// Why one attempt to download a file did not give all of it.
enum Failure {
    /// The network or the server failed in the way described, and may work next time.
    Transient(String),
    /// A download failed with an error that another attempt would meet again, such as a missing
    /// file or an unwritable cache.
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

/// An HTTP client that trusts the system's certificates, and sends no credentials of its own.
pub(super) struct Client(Agent);

impl Client {
    /// Creates a client that drops a connection once it has been silent for `timeout`.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but the files are public and have checksums"
    )]
    pub fn new(timeout: Duration, proxy: Option<Proxy>) -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy)
            .user_agent("modeseek")
            .http_status_as_error(false)
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_per_write(Some(timeout))
            .timeout_per_read(Some(timeout));
        Self(config.build().new_agent())
    }

    /// Completes the file at `partial` from `url`. On success it has the checksum of `file`. After
    /// a failure it keeps the bytes received so far, from which a later call resumes.
    pub fn download(
        &self,
        url: &str,
        file: &RemoteFile,
        partial: &Path,
        bar: &ProgressBar,
        progress: &Progress,
    ) -> Result<()> {
        let mut most_received = length_of(partial);
        let mut fruitless_attempts = 0;
        loop {
            progress.check()?;
            let received = self.receive_rest(url, file, partial, bar, progress);
            let cause = match received.and_then(|()| verify(file, partial)) {
                Ok(()) => return Ok(()),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transient(cause)) => cause,
            };
            fruitless_attempts += 1;
            if length_of(partial) > most_received {
                most_received = length_of(partial);
                fruitless_attempts = 0;
            }
            if fruitless_attempts == MAX_FRUITLESS_ATTEMPTS {
                return Err(download_error(url, &cause));
            }
            thread::sleep(FIRST_PAUSE * 2u32.pow(fruitless_attempts.saturating_sub(1)));
        }
    }

    /// Makes one request for the bytes that `partial` lacks, and appends them.
    fn receive_rest(
        &self,
        url: &str,
        file: &RemoteFile,
        partial: &Path,
        bar: &ProgressBar,
        progress: &Progress,
    ) -> std::result::Result<(), Failure> {
        let mut length = length_of(partial);
        if length >= file.size {
            return Ok(());
        }
        let mut request = self.0.get(url);
        if length > 0 {
            request = request.header("Range", format!("bytes={length}-"));
        }
        let response = request.call().map_err(interruption)?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            // A server that knows no ranges sends the file from its start.
            StatusCode::OK => length = 0,
            status => return Err(refusal(url, status)),
        }
        // An error page must not replace the bytes that earlier attempts have received.
        let announced = response.body().content_length();
        if announced.is_some_and(|rest| length + rest != file.size) {
            return Err(transient(WRONG_FILE));
        }

        let unwritable = |error| cache_error(partial, error);
        let opened = match length {
            0 => File::create(partial),
            _ => File::options().append(true).open(partial),
        };
        let mut output = opened.map_err(unwritable)?;
        let mut body = response.into_body().into_reader().take(file.size - length);
        let mut buffer = vec![0; BUFFER_BYTES];
        progress.start(file.size as usize);
        progress.advance(length as usize);
        loop {
            progress.check()?;
            let count = body
                .read(&mut buffer)
                .map_err(|error| interruption(error.into()))?;
            if count == 0 {
                return Ok(output.sync_all().map_err(unwritable)?);
            }
            output.write_all(&buffer[..count]).map_err(unwritable)?;
            length += count as u64;
            bar.set_position(length);
            progress.advance(count);
        }
    }
}

const WRONG_FILE: &str = "the server sent something other than the model, such as a login page";

/// Checks the downloaded file at `partial` against the checksum of `file`. If they differ, it
/// removes the download and fails.
fn verify(file: &RemoteFile, partial: &Path) -> std::result::Result<(), Failure> {
    let unusable = |error| cache_error(partial, error);
    if file.matches(&fs::read(partial).map_err(unusable)?) {
        return Ok(());
    }
    fs::remove_file(partial).map_err(unusable)?;
    Err(transient(format!("the checksum is wrong, so {WRONG_FILE}")))
}

fn length_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

fn transient(cause: impl ToString) -> Failure {
    Failure::Transient(cause.to_string())
}

/// Turns an error of the connection into a failure after which the server is asked again.
fn interruption(error: ureq::Error) -> Failure {
    match error {
        ureq::Error::Timeout(_) => transient(
            "the server was silent for longer than the timeout, which HF_HUB_DOWNLOAD_TIMEOUT sets in seconds",
        ),
        error => transient(error),
    }
}

/// Turns an HTTP status other than success into a failure. Only a busy or broken server is asked
/// again.
fn refusal(url: &str, status: StatusCode) -> Failure {
    let cause = format!("the server answered {status}");
    let is_busy = [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
    match is_busy || status.is_server_error() {
        true => Failure::Transient(cause),
        false => Failure::Final(download_error(url, &cause)),
    }
}

fn download_error(url: &str, cause: &str) -> Error {
    let message = format!(
        "the download failed: {cause}; check the network and any proxy, or give `model` a folder \
         with the model's files"
    );
    Error::new(ErrorKind::Io, message).about(url)
}
