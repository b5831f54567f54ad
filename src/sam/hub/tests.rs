//! The download and the cache, against a stand-in server on the loopback address.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::*;

/// Both stand-in files hold this text. Its checksum is the one that `sha256sum` prints.
const CONTENT: &[u8] = b"The quick brown fox jumps over the lazy dog";
const SHA256: &str = "d7a8fbb307d7809469ca9abcb0082e4f8d5651e46d3cdb762d02d0bf37c9e592";
const TIMEOUT: Duration = Duration::from_millis(500);

/// What the server does with one request.
#[derive(Clone, Copy)]
enum Reply {
    /// Sends the range that was asked for.
    Honest,
    /// Sends the whole file, whatever was asked for.
    IgnoringRange,
    /// Sends this many bytes of the range, and closes the connection.
    CutAfter(usize),
    /// Sends this many bytes of the range, and then nothing.
    StallAfter(usize),
    /// Sends these bytes with the status 200.
    Page(&'static [u8]),
    Status(u16),
    Redirect,
}

struct Server {
    url: String,
    /// The head of each request, in lower case.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Starts a server that gives these replies in turn, and repeats the last.
    fn new(replies: &[Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (log, replies) = (requests.clone(), replies.to_vec());
        thread::spawn(move || {
            let mut stalled = Vec::new();
            for (index, stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(io::Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let head = head.join("\n").to_lowercase();
                log.lock().unwrap().push(head.clone());
                let reply = replies[index.min(replies.len() - 1)];
                answer(&stream, &head, reply);
                if let Reply::StallAfter(_) = reply {
                    stalled.push(stream);
                }
            }
        });
        Self { url, requests }
    }

    fn hub(&self, cache: &Path) -> Hub {
        let file = |name| RemoteFile {
            name,
            size: CONTENT.len() as u64,
            sha256: SHA256,
        };
        Hub {
            endpoint: self.url.clone(),
            cache: cache.into(),
            is_offline: false,
            client: Client::new(TIMEOUT, None),
            files: [CONFIG, WEIGHTS].map(file),
        }
    }

    /// Returns the first byte that each request asked for.
    fn starts(&self) -> Vec<usize> {
        Vec::from_iter(self.requests.lock().unwrap().iter().map(|head| start(head)))
    }
}

fn start(head: &str) -> usize {
    let range = head.split_once("range: bytes=");
    range.map_or(0, |(_, rest)| {
        rest.split('-').next().unwrap().parse().unwrap()
    })
}

fn answer(mut stream: &TcpStream, head: &str, reply: Reply) {
    let rest = &CONTENT[start(head)..];
    let success = if start(head) > 0 { 206 } else { 200 };
    let (status, length, body) = match reply {
        Reply::Honest => (success, rest.len(), rest),
        Reply::IgnoringRange => (200, CONTENT.len(), CONTENT),
        Reply::CutAfter(count) | Reply::StallAfter(count) => (success, rest.len(), &rest[..count]),
        Reply::Page(page) => (200, page.len(), page),
        Reply::Status(status) => (status, 0, &[][..]),
        Reply::Redirect => (302, 0, &[][..]),
    };
    let head = format!(
        "HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nLocation: /moved\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), body].concat()).ok();
}

/// Reads the two files through a new cache, from a server that gives these replies.
fn read_with(replies: &[Reply]) -> (Result<[Vec<u8>; 2]>, Server, Hub, TempDir) {
    let (server, cache) = (Server::new(replies), TempDir::new().unwrap());
    let hub = server.hub(cache.path());
    (hub.read(&Progress::new()), server, hub, cache)
}

#[test]
fn files_are_fetched_once_with_plain_requests() {
    let (read, server, hub, _cache) = read_with(&[Reply::Honest]);
    assert_eq!(read.unwrap(), [CONTENT; 2]);
    assert_eq!(hub.read(&Progress::new()).unwrap(), [CONTENT; 2]);

    let requests = server.requests.lock().unwrap();
    assert_eq!(requests.len(), 2);
    let mut lines = requests[0].lines();
    let wanted = format!("get /{REPOSITORY}/resolve/{COMMIT}/config.json http/1.1");
    assert_eq!(lines.next().unwrap(), wanted);
    for header in lines.map(|line| line.split(':').next().unwrap()) {
        assert!(
            ["host", "user-agent", "accept"].contains(&header),
            "{header}"
        );
    }
}

#[test]
fn a_transfer_resumes_after_a_cut_a_stall_an_error_and_a_redirect() {
    use Reply::*;
    let page = Page(b"<h1>Log in</h1>");
    let replies = [
        CutAfter(5),
        StallAfter(7),
        Status(503),
        page,
        Redirect,
        Honest,
    ];
    let (read, server, ..) = read_with(&replies);
    assert_eq!(read.unwrap(), [CONTENT; 2]);
    assert_eq!(server.starts(), [0, 5, 12, 12, 12, 12, 0]);
}

#[test]
fn a_server_without_ranges_sends_the_file_again() {
    let (read, ..) = read_with(&[Reply::CutAfter(9), Reply::IgnoringRange]);
    assert_eq!(read.unwrap(), [CONTENT; 2]);
}

#[test]
fn a_later_run_resumes_what_a_failed_one_received() {
    let replies = [Reply::CutAfter(9), Reply::Status(403), Reply::Honest];
    let (read, server, hub, _cache) = read_with(&replies);
    assert!(read.unwrap_err().to_string().contains("403 Forbidden"));
    assert_eq!(hub.read(&Progress::new()).unwrap(), [CONTENT; 2]);
    assert_eq!(server.starts(), [0, 9, 9, 0]);
}

#[test]
fn a_failure_names_its_cause_and_caches_nothing() {
    let cases = [
        (Reply::Page(b"<h1>Log in</h1>"), "login page"),
        (Reply::Page(&[b'x'; CONTENT.len()]), "checksum"),
        (Reply::StallAfter(0), "timeout"),
        (Reply::Status(500), "500 Internal Server Error"),
        (Reply::Status(404), "404 Not Found"),
    ];
    thread::scope(|scope| {
        for (reply, cause) in cases {
            scope.spawn(move || {
                let (read, _, hub, _cache) = read_with(&[reply]);
                let error = read.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Io);
                assert!(error.to_string().contains(cause), "{error}");
                assert_eq!(fs::read_dir(hub.snapshot()).unwrap().count(), 0);
            });
        }
    });
}

#[test]
fn a_damaged_file_in_the_cache_is_replaced() {
    let (_, server, hub, _cache) = read_with(&[Reply::Honest]);
    fs::write(hub.snapshot().join(WEIGHTS), [b'x'; CONTENT.len()]).unwrap();
    assert_eq!(hub.read(&Progress::new()).unwrap(), [CONTENT; 2]);
    assert_eq!(server.starts().len(), 3);
}

#[test]
#[cfg(unix)]
fn offline_makes_no_request_and_reads_the_links_of_the_python_client() {
    let (server, cache) = (Server::new(&[Reply::Honest]), TempDir::new().unwrap());
    let hub = Hub {
        is_offline: true,
        ..server.hub(cache.path())
    };
    let error = hub.read(&Progress::new()).unwrap_err();
    assert!(error.to_string().contains("HF_HUB_OFFLINE"));

    fs::create_dir_all(hub.snapshot()).unwrap();
    fs::create_dir(cache.path().join("blobs")).unwrap();
    fs::write(cache.path().join("blobs/abc"), CONTENT).unwrap();
    for name in [CONFIG, WEIGHTS] {
        std::os::unix::fs::symlink("../../blobs/abc", hub.snapshot().join(name)).unwrap();
    }
    assert_eq!(hub.read(&Progress::new()).unwrap(), [CONTENT; 2]);
    assert_eq!(server.starts().len(), 0);
}

#[test]
fn downloads_that_start_together_share_one_transfer() {
    let server = Server::new(&[Reply::StallAfter(3), Reply::Honest]);
    let cache = TempDir::new().unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            let hub = server.hub(cache.path());
            scope.spawn(move || assert_eq!(hub.read(&Progress::new()).unwrap(), [CONTENT; 2]));
        }
    });
    assert_eq!(server.starts(), [0, 3, 0]);
}

#[test]
fn a_download_can_be_watched_and_cancelled() {
    let server = Server::new(&[Reply::StallAfter(1)]);
    let (cache, progress) = (TempDir::new().unwrap(), Progress::new());
    let hub = server.hub(cache.path());
    let read = thread::scope(|scope| {
        let reading = scope.spawn(|| hub.read(&progress));
        while progress.fraction() == 0.0 {
            thread::yield_now();
        }
        assert_eq!(progress.fraction(), 1.0 / CONTENT.len() as f64);
        progress.cancel();
        reading.join().unwrap()
    });
    assert_eq!(read.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let server = Server::new(&[Reply::Honest]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = server.hub(file.path()).read(&Progress::new()).unwrap_err();
    assert!(error.to_string().contains("cache cannot be written"));
    assert!(error.to_string().contains(&*file.path().to_string_lossy()));
}
