//! HTTP on the loopback address, for the one browser that knows the token.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};

use super::choices::{Choices, Wanted, as_control};
use super::screen::Window;
use super::session::{Layer, Session};
use crate::events::describe_in;

/// Thousands of strokes fit in this.
const MOST_REQUEST_BYTES: usize = 1 << 21;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 8] = [
    (
        "",
        "text/html; charset=utf-8",
        include_str!("page/index.html"),
    ),
    (
        "style.css",
        "text/css; charset=utf-8",
        include_str!("page/style.css"),
    ),
    ("controls.js", SCRIPT, include_str!("page/controls.js")),
    ("dom.js", SCRIPT, include_str!("page/dom.js")),
    ("main.js", SCRIPT, include_str!("page/main.js")),
    ("marks.js", SCRIPT, include_str!("page/marks.js")),
    ("server.js", SCRIPT, include_str!("page/server.js")),
    ("viewer.js", SCRIPT, include_str!("page/viewer.js")),
];
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Question {
    Start,
    Open {
        picture: usize,
    },
    Input {
        picture: usize,
        window: Window,
    },
    Draw {
        choices: Choices,
        layer: Layer,
        window: Window,
    },
    Finish {
        choices: Choices,
        layer: Layer,
    },
    Measure {
        choices: Choices,
        pixel: [usize; 2],
    },
    Command {
        choices: Choices,
        wanted: Wanted,
    },
    Save {
        choices: Choices,
        wanted: Wanted,
    },
}

struct Guard {
    host: String,
    /// How every path must start.
    prefix: String,
}

/// Calls `announce` with the viewer's address once it is served.
pub fn run(session: Session, announce: impl FnOnce(&str)) -> Result<()> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).context("the system gave no random numbers")?;
    let prefix = format!("/{:032x}/", u128::from_le_bytes(secret));
    let mut routes = Router::new().route(&format!("{prefix}ask"), post(ask));
    for (name, kind, text) in FILES {
        routes = routes.route(
            &format!("{prefix}{name}"),
            get(async move || ([(header::CONTENT_TYPE, kind)], text)),
        );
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
            .layer(DefaultBodyLimit::max(MOST_REQUEST_BYTES))
            .layer(middleware::from_fn_with_state(
                Arc::new(Guard { host, prefix }),
                guard,
            ))
            .with_state(Arc::new(session));
        Ok(axum::serve(listener, routes).await?)
    })
}

impl Guard {
    /// Another Host means that a foreign name was pointed at this address, and another Origin that
    /// a foreign page is asking.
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

async fn guard(State(own): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    if !own.admits(&request) {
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

/// An answer is a line of JSON, and then the bytes of pixels or of a file.
async fn ask(State(session): State<Arc<Session>>, body: Bytes) -> Response {
    let work = move || -> Result<Vec<u8>> {
        let (facts, bytes) = answer(&session, serde_json::from_slice(&body)?)?;
        Ok([format!("{facts}\n").as_bytes(), &bytes].concat())
    };
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(bytes)) => bytes.into_response(),
        Ok(Err(error)) => (
            StatusCode::UNPROCESSABLE_ENTITY,
            describe_in(&error, as_control),
        )
            .into_response(),
        Err(_) => (
            StatusCode::INTERNAL_SERVER_ERROR,
            "it could not be processed; the file may be damaged",
        )
            .into_response(),
    }
}

fn answer(session: &Session, question: Question) -> Result<(Value, Vec<u8>)> {
    let facts = match question {
        Question::Start => session.start(),
        Question::Open { picture } => session.open(picture)?,
        Question::Finish { choices, layer } => json!(session.finish(&choices, layer)?),
        Question::Measure { choices, pixel } => session.measure(&choices, pixel)?,
        Question::Command { choices, wanted } => session.command(&choices, &wanted)?.into(),
        Question::Save { choices, wanted } => return session.save(&choices, &wanted),
        Question::Input { picture, window } => {
            return Ok((
                Value::Null,
                session.draw_input(picture, window)?.into_flattened(),
            ));
        }
        Question::Draw {
            choices,
            layer,
            window,
        } => {
            let (facts, pixels) = session.draw(&choices, layer, window)?;
            return Ok((facts, pixels.into_flattened()));
        }
    };
    Ok((facts, Vec::new()))
}
