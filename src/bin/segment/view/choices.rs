//! Turning what the user chose on the page into the library's options.
//!
//! The page holds a value for any control that was ever set. The library's rules and its graph of
//! stages say which of those count for the output on show. The others are set aside: they reach
//! neither the pipeline nor the command, and their controls are not offered.

use std::collections::BTreeMap;
use std::num::NonZero;

use anyhow::{Context, Result, ensure};
use modeseek::{Model, Options, Stage};
use serde::Deserialize;

use super::controls::{CONTROLS, as_control, example, turned_off_by};
use super::formats::View;

/// The value of each control that is set, as text under the name of its option.
pub type Values = BTreeMap<String, String>;
/// The clicks, boxes and brush strokes that the user drew on the image, in their order, to choose
/// what a cut-out keeps or where more detail is kept. Each is an option's name and its value as
/// text.
pub type Marks = Vec<(String, String)>;
/// The name of an option, and its value as text.
type Named<'a> = (&'a str, &'a str);

/// Returns whether an option is something that the user drew on the image, as opposed to the value
/// of a control.
fn is_mark(name: &str, text: &str) -> bool {
    let is_number = |item: &str| item.parse::<f64>().is_ok();
    Options::is_mark(name) || (name == "detail" && text.split(',').all(is_number))
}

/// All that the user chose on the page, which it sends with every request.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The index of the image that is open, in the viewer's list of input images and dropped files.
    pub picture: usize,
    pub options: Values,
    pub marks: Marks,
    pub view: View,
    /// The id of the format that the user picked for this view, if any.
    pub format: Option<String>,
}

impl Choices {
    /// Returns the length in pixels to which the image's longer side is shrunk, if that control is
    /// set. The command resizes while reading, so this is not among the library's options.
    pub fn resize(&self) -> Result<Option<NonZero<usize>>> {
        let side = self.options.get("resize").map(|text| text.parse());
        side.transpose()
            .with_context(|| as_control("resize", None) + " must be a whole number from 1")
    }

    /// Returns the choices that suit other images too, which are all but the clicks, boxes and strokes.
    pub fn for_any_image(&self) -> Self {
        let mut choices = self.clone();
        choices.marks.clear();
        choices.options.remove("keep_rest");
        choices
    }

    /// Fails if the page names an option that it has no control or tool for.
    pub fn check(&self) -> Result<()> {
        let has_control = |name: &String| name == "resize" || example(name).is_some();
        ensure!(
            self.options.keys().all(has_control)
                && self.marks.iter().all(|(name, text)| is_mark(name, text)),
            "the viewer cannot set that option"
        );
        Ok(())
    }

    /// Returns whether the cut-out has a click or a box.
    pub fn has_prompts(&self) -> bool {
        let is_prompt = |name: &str| Options::is_mark(name) && !name.ends_with("stroke");
        self.marks.iter().any(|(name, _)| is_prompt(name))
    }
}

/// The purpose for which options are sifted.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// The last stages of the pipeline that an output needs.
    pub stages: &'a [Stage],
    /// Whether a cut-out is taken to have a click or a box, so that the options for finding its
    /// objects count.
    pub has_prompts: bool,
}

impl Goal<'_> {
    /// Returns whether a cut-out or its matte is among the results.
    fn cuts_out(self) -> bool {
        use Stage::{Cutout, CutoutOutput, MatteOutput};
        (self.stages.iter()).any(|stage| matches!(stage, Cutout | CutoutOutput | MatteOutput))
    }

    /// Returns whether the look counts. It does not for a cut-out alone, which keeps the image's own
    /// pixels: a look that was picked for a picture would only make the clicks less exact.
    fn has_look(self) -> bool {
        !self.cuts_out() || self.stages.contains(&Stage::PictureOutput)
    }
}

/// The options that the viewer was started with, divided into the first values of its controls, the
/// clicks and strokes on the image, and those that the page cannot change.
pub struct Start {
    /// The first value of each control whose option was given on the command line.
    pub values: Values,
    pub marks: Marks,
    /// The names and values of the command line's options for which the viewer has no control.
    fixed: Vec<(&'static str, String)>,
    /// All of the command line's options, with the palette and the masks that were read from files.
    given: Options,
}

impl Start {
    pub fn new(options: &Options, resize: Option<NonZero<usize>>) -> Self {
        let mut start = Self {
            values: Values::from_iter(resize.map(|side| ("resize".into(), side.to_string()))),
            marks: Marks::new(),
            fixed: Vec::new(),
            given: options.clone(),
        };
        for (name, text) in options.named() {
            let value = match (name, &*text) {
                _ if turned_off_by(name).is_some() => Some("false"),
                ("model", _) | ("detail", "auto") => Some("true"),
                ("detail", "none") => Some("false"),
                ("detail", _) => None,
                _ => example(name).map(|_| &*text),
            };
            if let Some(value) = value {
                let control = turned_off_by(name).unwrap_or(name);
                start.values.insert(control.into(), value.into());
            } else if is_mark(name, &text) {
                start.marks.push((name.into(), text));
            } else {
                start.fixed.push((name, text));
            }
        }
        start
    }

    /// Returns the options that say how the input's samples are to be understood.
    pub fn for_input(&self) -> Result<Options> {
        let goal = Goal {
            stages: &[Stage::Input],
            has_prompts: false,
        };
        self.options(&Choices::default(), goal)
    }

    /// Returns those options of `choices` and of the command line that count for `goal`.
    pub fn options(&self, choices: &Choices, goal: Goal) -> Result<Options> {
        let mut named = self.counting(self.named(&choices.options, &choices.marks), goal);
        let marks = choices.marks.iter().map(|(name, text)| (&**name, &**text));
        named.extend(marks.filter(|(name, _)| goal.cuts_out() && Options::is_mark(name)));
        let set = |options, named| self.set(options, named);
        Ok(named.into_iter().try_fold(Options::new(), set)?)
    }

    /// Returns the names of the controls to offer for `goal`: those whose value counts, and those
    /// that would count if they were set.
    pub fn offered(&self, choices: &Choices, goal: Goal) -> Vec<&'static str> {
        let counts = |name: &str, values: &Values| {
            let counting = self.counting(self.named(values, &choices.marks), goal);
            counting.iter().any(|(option, _)| *option == name)
        };
        let would_count = |name: &str, example: &str| {
            let mut values = choices.options.clone();
            values.retain(|other, _| !Options::are_rivals(name, other));
            values.insert(name.into(), example.into());
            counts(name, &values)
        };
        let offered = CONTROLS.into_iter().filter(|(name, _, example)| {
            would_count(name, example) || counts(name, &choices.options)
        });
        offered.map(|(name, ..)| name).collect()
    }

    /// Lists every option that has a value, apart from the cut-out's marks, in the order in which
    /// they are set.
    fn named<'a>(&'a self, values: &'a Values, marks: &'a Marks) -> Vec<Named<'a>> {
        let controlled =
            (CONTROLS.iter()).filter_map(|&(name, ..)| Some((name, &**values.get(name)?)));
        let fixed = self.fixed.iter().map(|(name, text)| (*name, &**text));
        let marks = marks.iter().map(|(name, text)| (&**name, &**text));
        let places = marks.filter(|(name, _)| !Options::is_mark(name));
        let mut named = Vec::from_iter(controlled.chain(fixed).chain(places));
        // Turning the detail off must also turn off the areas that were named for it.
        named.sort_by_key(|&option| option == ("detail", "false"));
        named
    }

    /// Returns those of the options `named` that go with the ones before them, and have an effect on
    /// `goal`. A control with an invalid value is judged by its example, so that its error shows
    /// exactly when the control does.
    fn counting<'a>(&self, named: Vec<Named<'a>>, goal: Goal) -> Vec<Named<'a>> {
        let mut options = match goal.has_prompts {
            true => Options::new().keep(0, 0),
            false => Options::new(),
        };
        let mut fitting: Vec<Named> = Vec::new();
        let counts = |&(name, _): &Named| name != "preset" || goal.has_look();
        for (name, text) in named.into_iter().filter(counts) {
            let names = Vec::from_iter(fitting.iter().map(|(name, _)| *name).chain([name]));
            let with = |text| {
                let options = self.set(options.clone(), (name, text)).ok()?;
                (options.check().and(Options::check_names(&names)).is_ok()).then_some(options)
            };
            let example = example(name).filter(|_| !is_mark(name, text));
            if let Some(changed) = with(text).or_else(|| with(example?)) {
                options = changed;
                fitting.push((name, text));
            }
        }
        let unused = options.unused(goal.stages).into_iter();
        let unused = Vec::from_iter(unused.map(|name| turned_off_by(name).unwrap_or(name)));
        let count = fitting.len();
        fitting.retain(|(name, _)| !unused.contains(name));
        match fitting.len() == count {
            true => fitting,
            // Another option may have needed one that is gone.
            false => self.counting(fitting, goal),
        }
    }

    /// Sets one option. The checkbox for `model` stands for the command line's model, or else SAM.
    fn set(&self, options: Options, (name, text): Named) -> modeseek::Result<Options> {
        match name {
            "model" => Ok(options.model(self.given.given_model().unwrap_or(&Model::Sam).clone())),
            _ => options.set_with_files_of(&self.given, name, text),
        }
    }
}
