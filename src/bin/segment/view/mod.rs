//! `segment --view`: a viewer in the browser, in which to tune, cut out and save.
//!
//! The page sends the values of its controls as options by name. The library's pipeline does the
//! work. One output, with the options that count for it, is what the screen shows, what Save
//! writes, and what the command under Save would write.

mod choices;
mod command;
mod controls;
mod formats;
mod open;
mod query;
mod rendering;
mod screen;
mod server;
mod session;
mod source;
mod tab;

use anyhow::{Context, Result, ensure};
use modeseek::Model;

use crate::inputs::is_pipe;
use crate::job::Job;
use crate::request::Request;

/// Serves the viewer for the inputs of `jobs` and opens a browser if the request says so. It runs
/// until the process is stopped.
pub fn serve(request: Request, jobs: Vec<Job>) -> Result<()> {
    ensure!(
        !jobs.iter().flat_map(Job::sources).any(is_pipe),
        "--view takes files, and not standard input"
    );
    ensure!(
        !request.reading.asks_for_several(),
        "--view shows one page; give --page one number"
    );
    if let [only] = &jobs[..] {
        std::fs::metadata(&only.input)
            .with_context(|| format!("{}: cannot be read", only.input.display()))?;
    }
    request.options.given_model().map(Model::load).transpose()?;
    let (quiet, opens_browser) = (request.quiet, request.opens_browser);
    server::run(session::Session::new(request, jobs), |address| {
        println!("{address}");
        if !quiet {
            eprintln!("The viewer is at that address. Ctrl-C ends the program.");
        }
        if opens_browser {
            ::open::that_detached(address).ok();
        }
    })
}
