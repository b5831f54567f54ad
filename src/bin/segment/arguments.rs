//! The words of the command line, with each `@FILE` replaced by the arguments in that file.
//!
//! The words come in *layers*: each line of a file is one, and so is each stretch of the command
//! line between files. A flag replaces the same flag and its rivals in earlier layers. Within one
//! layer, clap's rules apply.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::{ByteSlice, ByteVec};
use clap::{Arg, Command};
use modeseek::Options;
use modeseek::io::{decode_text, is_image};

use crate::flags::as_flag;
use crate::inputs::{is_pattern, resolve};
use crate::words::Words;

/// The arguments of the command line and of the files that it names, without those that later
/// ones replaced.
pub struct Arguments(Vec<Argument>);

/// An input, or a flag with its value.
struct Argument {
    words: Vec<OsString>,
    /// clap's id of the flag, or `None` for an input or an unknown flag.
    id: Option<String>,
    layer: usize,
    /// The file and the line that hold the argument, or `None` if it was typed.
    origin: Option<String>,
}

impl Arguments {
    /// Reads the `typed` words, and the files among them. `command` says which flags take a value.
    pub fn expand(typed: impl Iterator<Item = OsString>, command: &Command) -> Result<Self> {
        let mut expansion = Expansion {
            command,
            arguments: Vec::new(),
            layer: 0,
            open_files: Vec::new(),
            awaits_value: false,
            are_flags_over: false,
        };
        for word in typed {
            expansion.add(word, None)?;
        }
        Ok(Self(expansion.arguments))
    }

    pub fn words(&self) -> Vec<OsString> {
        (self.0.iter().flat_map(|argument| argument.words.clone())).collect()
    }

    /// Returns the file and line of the argument that an error's `message` is about, followed by a
    /// colon. That is the first one whose flag or path the message names, and of several alike the
    /// one whose value it quotes. The text is empty if no such argument comes from a file.
    pub fn origin_of(&self, message: &str) -> String {
        // What follows is advice, which may name any flag.
        let fault = message.split(['\n', ';']).next().unwrap_or_default();
        let is_of_flag = |character: char| character.is_alphanumeric() || character == '-';
        let rank = |argument: &Argument| {
            let first = argument.words[0].to_string_lossy();
            let typed_flag = first.split('=').next()?.into();
            let flag = (argument.id.as_ref()).map_or(typed_flag, |id| as_flag(id, None));
            let last = argument.words.last()?.to_string_lossy();
            let value = last.strip_prefix(&format!("{flag}=")).unwrap_or(&last);
            let mut named = fault.split(|character| !is_of_flag(character));
            let position = match fault.starts_with(&format!("{value}:")) {
                true => 0,
                false => 1 + named.position(|word| word == flag)?,
            };
            Some((position, !fault.contains(value)))
        };
        let ranked = (self.0.iter()).filter_map(|one| Some((rank(one)?, &one.origin)));
        match ranked.min_by_key(|(rank, _)| *rank) {
            Some((_, Some(origin))) => format!("{origin}: "),
            _ => String::new(),
        }
    }
}

/// The state while [`Arguments`] are being gathered.
struct Expansion<'a> {
    command: &'a Command,
    arguments: Vec<Argument>,
    layer: usize,
    /// The resolved paths of the files that are being read, from the outermost on.
    open_files: Vec<PathBuf>,
    /// Whether the last word was a flag that takes the next word as its value.
    awaits_value: bool,
    /// Whether the word `--` has come, after which all words are inputs.
    are_flags_over: bool,
}

impl<'a> Expansion<'a> {
    /// Takes the next word. `origin` is its file and line, unless it was typed.
    fn add(&mut self, word: OsString, origin: Option<&str>) -> Result<()> {
        if std::mem::take(&mut self.awaits_value)
            && let Some(flag) = self.arguments.last_mut()
        {
            flag.words.push(word);
            return Ok(());
        }
        let text = word.to_string_lossy();
        let mut id = None;
        if self.are_flags_over || text == "--" {
            ensure!(
                self.are_flags_over || origin.is_none(),
                "-- cannot stand in a file"
            );
            self.are_flags_over = true;
        } else if let Some(path) = argument_file(&word) {
            return self.add_file(&path);
        } else if text.starts_with('-') {
            (id, self.awaits_value) = self.flag(&text);
        } else if origin.is_some() && !self.follows_unknown_flag() {
            // Otherwise a flag without its dashes would pass for an input that is missing.
            let path = Path::new(&word);
            ensure!(
                path.exists() || is_image(path) || is_pattern(path),
                "{text:?} is neither a flag nor an input; write a flag as in --colors 6, and start a comment with #"
            );
        }
        if let Some(id) = id {
            self.arguments.retain(|earlier| {
                let is_replaced =
                    (earlier.id.as_ref()).is_some_and(|earlier| replaces(id, earlier));
                earlier.layer == self.layer || !is_replaced
            });
        }
        self.arguments.push(Argument {
            words: vec![word],
            id: id.map(String::from),
            layer: self.layer,
            origin: origin.map(String::from),
        });
        Ok(())
    }

    /// Whether the last word was an unknown flag, which clap will refuse with a suggestion.
    fn follows_unknown_flag(&self) -> bool {
        let last = self.arguments.last().filter(|last| last.id.is_none());
        last.is_some_and(|last| last.words[0].as_encoded_bytes().starts_with(b"-"))
    }

    /// Returns clap's id of the flag that `word` spells, and whether the next word is its value.
    /// Several short flags in one word, as in `-qo`, have no id.
    fn flag(&self, word: &str) -> (Option<&'a str>, bool) {
        let takes_value = |flag: &Arg| {
            flag.get_num_args()
                .is_some_and(|count| count.min_values() > 0)
        };
        let id = |flag: &'a Arg| flag.get_id().as_str();
        let flags = || self.command.get_arguments();
        if let Some(long) = word.strip_prefix("--") {
            let flag = flags().find(|flag| flag.get_long() == long.split('=').next());
            return (
                flag.map(id),
                flag.is_some_and(takes_value) && !long.contains('='),
            );
        }
        let short = |letter| flags().find(|flag| flag.get_short() == Some(letter));
        let mut letters = word.chars().skip(1);
        let first = letters.clone().next().and_then(short);
        let awaits_value = letters.any(|letter| short(letter).is_some_and(takes_value))
            && letters.next().is_none();
        let is_alone = |flag: &&Arg| word.len() == 2 || takes_value(flag);
        (first.filter(is_alone).map(id), awaits_value)
    }

    /// Takes the words of the file at `path`.
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let shown = path.display();
        let resolved = resolve(path);
        ensure!(
            !self.open_files.contains(&resolved),
            "{shown} would include itself"
        );
        let bytes = std::fs::read(path).with_context(|| format!("{shown}: cannot be read"))?;
        let text = decode_text(&bytes).replace("\r\n", "\n");
        ensure!(
            !text.contains('\0'),
            "{shown}: it is not plain text; after @, give a file of flags that is saved as UTF-8"
        );
        self.open_files.push(resolved);
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let origin = format!("{shown}, line {number}");
            self.add_line(line, &origin).context(origin)?;
        }
        self.open_files.pop();
        self.layer += 1;
        Ok(())
    }

    /// Takes the words of one line of a file, as a layer of their own.
    fn add_line(&mut self, line: &str, origin: &str) -> Result<()> {
        self.layer += 1;
        let mut words = Words::of(line);
        while let Some(word) = words.take(self.awaits_value)? {
            self.add(word.into(), Some(origin))?;
        }
        if let Some(flag) = self.arguments.last().filter(|_| self.awaits_value) {
            bail!("{} needs a value on the same line", flag.words[0].display());
        }
        Ok(())
    }
}

/// Returns the path in a word such as `@shop.txt`, unless the word itself names an input.
fn argument_file(word: &OsStr) -> Option<PathBuf> {
    let bytes = Vec::from_os_str_lossy(word);
    let path = bytes.strip_prefix(b"@")?.to_path_lossy();
    let word = Path::new(word);
    (!word.exists() && !is_pattern(word) && !is_image(word)).then(|| path.into())
}

/// Whether the flag with this `id` replaces the flag `earlier` of an earlier layer. Prompts,
/// strokes, areas of detail and images to measure add up instead.
fn replaces(id: &str, earlier: &str) -> bool {
    let adds_up = Options::is_mark(id) || matches!(id, "detail" | "measure");
    (id == earlier && !adds_up) || Options::are_rivals(id, earlier)
}
