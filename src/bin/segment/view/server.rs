//! The viewer's HTTP server. It listens on the loopback address, and answers only under a secret token.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};

use super::choices::Choices;
use super::controls::as_control;
use super::query::Query;
use super::rendering::Shown;
use super::screen::{Pixel, Window};
use super::session::{MAX_FILE_BYTES, Session};
use super::tab::Edit;
use crate::events::describe_in;

/// The size limit, in bytes, for an HTTP request to the viewer, other than the upload of a file
/// that was dropped on it. Thousands of brush strokes fit in it.
const MAX_REQUEST_BYTES: usize = 1 << 21;

/// Embeds files of the folder `page`, as an array of each one's name and text.
macro_rules! page_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}
const FILES: [(&str, &str); 17] = page_files!(
    "index.html",
    "style.css",
    "controls.js",
    "dom.js",
    "fields.js",
    "files.js",
    "gestures.js",
    "history.js",
    "main.js",
    "marks.js",
    "numbers.js",
    "results.js",
    "saving.js",
    "server.js",
    "storage.js",
    "tools.js",
    "viewer.js"
);
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; img-src data: blob:; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The JSON body of an HTTP request from the viewer's web page: which tab sends it, the state of
/// its controls, and what it asks for. Only the upload of a dropped file comes in another form.
#[derive(Deserialize)]
struct Message {
    #[serde(flatten)]
    edit: Edit,
    #[serde(default)]
    choices: Choices,
    #[serde(flatten)]
    question: Question,
}

/// The action that the viewer's web page asks the server for, such as drawing, measuring or saving.
/// Most variants call the method of [`Query`] with a similar name.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Question {
    Start,
    Leave,
    Pulse,
    Size,
    Probe { pixel: [usize; 2] },
    Plan,
    Commands,
    Load,
    Input { window: Window },
    Draft { window: Window },
    Render,
    Draw { window: Window },
    Measure { pixel: [usize; 2] },
    Save,
    Look,
}

/// The host and the secret path that a request must have to be answered.
struct Gate {
    host: String,
    /// The start of every valid path, which holds the secret token.
    prefix: String,
}

/// Serves the viewer on a free port until the process ends. `announce` is called with its address
/// once it listens.
pub fn run(session: Session, announce: impl FnOnce(&str)) -> Result<()> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).context("the system gave no random numbers")?;
    let prefix = format!("/{:032x}/", u128::from_le_bytes(secret));
    let ask = post(ask).layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
    let add = post(add).layer(DefaultBodyLimit::max(MAX_FILE_BYTES));
    let mut routes = Router::new()
        .route(&format!("{prefix}ask"), ask)
        .route(&format!("{prefix}add/{{name}}"), add);
    for (name, text) in FILES {
        let (name, kind) = match name {
            "index.html" => ("", "text/html; charset=utf-8"),
            "style.css" => (name, "text/css; charset=utf-8"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        let file = get(async move || ([(header::CONTENT_TYPE, kind)], text));
        routes = routes.route(&format!("{prefix}{name}"), file);
    }

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.context("no port is free on 127.0.0.1")?;
        let host = listener.local_addr()?.to_string();
        announce(&format!("http://{host}{prefix}"));
        let routes = routes
            .layer(middleware::from_fn_with_state(
                Arc::new(Gate { host, prefix }),
                guard,
            ))
            .with_state(Arc::new(session));
        Ok(axum::serve(listener, routes).await?)
    })
}

impl Gate {
    /// Returns whether a request comes from our own page and has the token. Another `Host` means
    /// that a foreign name was pointed at this address, and another `Origin` that a foreign page is
    /// asking.
    fn admits(&self, request: &Request) -> bool {
        let stated = |name| request.headers().get(name);
        let is_our_host = stated(header::HOST).is_some_and(|host| *host == self.host);
        let is_our_page =
            stated(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{}", self.host));
        // Every byte is compared, so that the time taken tells nothing of the token.
        let path = request.uri().path();
        let pairs = path.bytes().zip(self.prefix.bytes());
        let differences = pairs.fold(0, |bits, (one, other)| bits | (one ^ other));
        is_our_host && is_our_page && differences == 0 && path.len() >= self.prefix.len()
    }
}

/// Refuses an HTTP request that lacks the secret token or comes from another host name or web page,
/// and adds the security headers to the reply to any other.
async fn guard(State(guard): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    if !guard.admits(&request) {
        return (
            StatusCode::FORBIDDEN,
            "Open the address that segment printed.",
        )
            .into_response();
    }
    let mut response = next.run(request).await;
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// The content of the server's reply to the viewer's web page: a JSON value, and the bytes that
/// follow it, which are screen pixels, a file to save, or empty.
type Reply = (Value, Vec<u8>);

async fn ask(State(session): State<Arc<Session>>, body: Bytes) -> Response {
    respond(move || answer(&session, serde_json::from_slice(&body)?)).await
}

async fn add(
    State(session): State<Arc<Session>>,
    Path(name): Path<String>,
    body: Bytes,
) -> Response {
    respond(move || Ok((session.add(&name, body)?.into(), Vec::new()))).await
}

/// Runs `answer` on a thread that may block, and turns its result into an HTTP response: the JSON
/// value on one line, followed by the bytes. An error becomes a status code and a message.
async fn respond(answer: impl FnOnce() -> Result<Reply> + Send + 'static) -> Response {
    let work = || answer().map(|(facts, bytes)| [format!("{facts}\n").as_bytes(), &bytes].concat());
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(bytes)) => bytes.into_response(),
        Ok(Err(error)) => (
            StatusCode::UNPROCESSABLE_ENTITY,
            describe_in(&error, as_control),
        )
            .into_response(),
        Err(_) => (
            StatusCode::INTERNAL_SERVER_ERROR,
            "the image could not be processed; the file may be damaged",
        )
            .into_response(),
    }
}

fn answer(session: &Session, message: Message) -> Result<Reply> {
    let Message {
        edit,
        choices,
        question,
    } = &message;
    choices.check()?;
    let facts = |facts| Ok((facts, Vec::new()));
    let pixels = |pixels: Vec<Pixel>| (Value::Null, pixels.into_flattened());
    let file = |(name, bytes): (String, _)| (name.into(), bytes);
    let ask = |question: &dyn Fn(Query) -> Result<Reply>| {
        let tab = &*session.tab(edit.tab)?;
        question(Query {
            session,
            tab,
            edit: *edit,
            choices,
        })
    };
    match *question {
        Question::Start => facts(session.describe()),
        Question::Pulse => facts(session.pulse(edit.tab, choices.picture)),
        Question::Leave => facts(json!(session.leave(edit.tab))),
        Question::Size => ask(&|query| facts(json!(query.size()?))),
        Question::Probe { pixel } => ask(&|query| facts(query.has_data(pixel)?.into())),
        Question::Plan => ask(&|query| facts(query.plan()?)),
        Question::Commands => ask(&|query| facts(query.commands()?)),
        Question::Load => ask(&|query| facts(json!(query.load_model()?))),
        Question::Input { window } => ask(&|query| query.draw_input(window).map(pixels)),
        Question::Draft { window } => ask(&|query| match query.draft(window)? {
            Some(pixels) => Ok((true.into(), pixels.into_flattened())),
            None => facts(false.into()),
        }),
        Question::Render => ask(&|query| {
            let rendering = query.render()?;
            match &rendering.shown {
                Shown::Svg(bytes) => Ok((rendering.facts.clone(), bytes.clone())),
                Shown::Pixels(_) => facts(rendering.facts.clone()),
            }
        }),
        Question::Draw { window } => ask(&|query| query.draw(window).map(pixels)),
        Question::Measure { pixel } => ask(&|query| facts(query.measure(pixel)?)),
        Question::Save => ask(&|query| query.save().map(file)),
        Question::Look => ask(&|query| query.save_look().map(file)),
    }
}
