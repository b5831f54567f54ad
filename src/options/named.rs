//! Setting and listing options by name, with their values as text. The command's flags, Python's
//! keywords and the viewer's controls all go through this.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{
    CurveChoice, Cut, Fast, Margin, Mark, Options, Palette, PaletteChoice, Spatial, check, palette,
};
use crate::error::{Error, Result};
use crate::raster::MAX_BANDS;
use crate::shell::shell_word;

const WHOLE: &str = "a whole number";
const NUMBER: &str = "a number";

/// An option's name together with the text that was given as its value.
#[derive(Clone, Copy)]
struct TypedOption<'a> {
    name: &'a str,
    text: &'a str,
}

impl TypedOption<'_> {
    /// Returns the error for a value that is not what the option takes, which `expected` describes.
    fn refusal(self, expected: &str) -> Error {
        let Self { name, text } = self;
        Error::option(format!("`{name}` must be {expected}, not {text:?}"))
    }

    fn parse<T: FromStr>(self, expected: &str) -> Result<T> {
        self.text.parse().map_err(|_| self.refusal(expected))
    }

    fn is_on(self) -> Result<bool> {
        self.parse("true or false")
    }

    fn numbers(self) -> Option<Vec<f64>> {
        let items = self.text.split(',');
        items.map(|item| item.trim().parse().ok()).collect()
    }

    /// Parses a width and a height, such as `1000x800` or `1000,800`.
    fn size(self) -> Result<[usize; 2]> {
        let sides = self.text.split_once(['x', 'X', '×', ',']);
        let side = |text: &str| text.trim().parse().ok();
        let size = sides.and_then(|(width, height)| Some([side(width)?, side(height)?]));
        size.ok_or_else(|| self.refusal("a width and a height in pixels, such as 1000x800"))
    }

    fn mark(self) -> Result<Mark> {
        let mark = self
            .numbers()
            .and_then(|numbers| Mark::of_numbers(self.name, &numbers));
        mark.ok_or_else(|| self.refusal(Mark::shape(self.name)))
    }

    fn color(self) -> Result<[u8; 3]> {
        match (
            &*self.text.to_lowercase(),
            self.text.parse::<Palette>().as_ref().map(Palette::colors),
        ) {
            ("white", _) => Ok([u8::MAX; 3]),
            ("black", _) => Ok([0; 3]),
            (_, Ok(&[color])) => Ok(color),
            _ => Err(self.refusal("white, black or a colour such as #ff8000")),
        }
    }

    /// Parses a list of band numbers and rising ranges, such as `1-3,7`. A list of more bands than
    /// an image may have is cut off one past that limit, which is enough for it to be refused
    /// later.
    fn band_numbers(self) -> Result<Vec<usize>> {
        let span = |item: &str| {
            let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
            let [first, last] = [first, last].map(|number| number.trim().parse::<usize>().ok());
            Some(first?..=last?).filter(|span| !span.is_empty())
        };
        let spans: Option<Vec<_>> = self.text.split(',').map(span).collect();
        let spans = spans.ok_or_else(|| self.refusal("numbers or rising ranges, such as 1-3,7"))?;
        Ok(spans.into_iter().flatten().take(MAX_BANDS + 1).collect())
    }
}

/// Returns short text that parses back to exactly `value`.
fn number(value: f64) -> String {
    if value == 0.0 || (1e-6..1e9).contains(&value) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(",")
}

fn word(value: Option<impl Display>) -> Option<String> {
    value.map(|value| value.to_string())
}

impl Options {
    /// Sets the option whose setter has this `name`, from text in the form that the command's flag
    /// takes. A switch takes `true` or `false`. No file is read, so a palette must be a list of
    /// colours.
    ///
    /// ```
    /// use modeseek::Options;
    ///
    /// let typed = Options::new().set("bands", "1-3,7")?.set("colors", "all")?;
    /// assert_eq!(typed, Options::new().bands(&[1, 2, 3, 7])?.all_colors());
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if there is no such option, or if it cannot have that value.
    pub fn set(mut self, name: &str, text: &str) -> Result<Self> {
        let text = text.trim();
        let typed = TypedOption { name, text };
        match (name, text) {
            ("space", "auto") => self.space = None,
            ("range", "auto") => self.range = None,
            ("min_size", "auto") => self.min_size = None,
            ("merge_by", "auto") => self.merge_by = None,
            ("spatial", "auto") => self.spatial = Some(Spatial::InProportion),
            ("fast", "regions") => self.fast = Some(Fast::Regions),
            ("colors", "all") => self.palette = Some(PaletteChoice::None),
            ("curves", "true" | "false") => return Ok(self.curves(typed.is_on()?)),
            ("curves", _) => {
                let pixels = check::not_negative(name, typed.parse(NUMBER)?)?;
                self.curves = Some(CurveChoice::Within(pixels));
            }
            ("detail", "auto" | "true") => return Ok(self.detail(true)),
            ("detail", "none" | "false") => return Ok(self.detail(false)),
            ("detail", _) => {
                let refusal = || typed.refusal("auto, none, a box, a point, or a mask's file");
                return self.detail_at(&typed.numbers().ok_or_else(refusal)?);
            }
            _ if Self::is_mark(name) => self.marks.push(typed.mark()?),
            _ => return self.set_by_setter(typed),
        }
        Ok(self)
    }

    /// Sets an option whose value only needs parsing, by calling the setter of that name.
    fn set_by_setter(self, typed: TypedOption) -> Result<Self> {
        let TypedOption { name, text } = typed;
        Ok(match name {
            "preset" => self.preset(text.parse()?),
            "space" => self.space(text.parse()?),
            "white" => self.white(typed.parse(NUMBER)?)?,
            "bands" => self.bands(&typed.band_numbers()?)?,
            "spatial" => self.spatial(typed.parse(NUMBER)?)?,
            "range" => {
                let refusal = || typed.refusal("a number, or one for each band");
                self.range_per_band(&typed.numbers().ok_or_else(refusal)?)?
            }
            "kernel" => self.kernel(text.parse()?),
            "tolerance" => self.tolerance(typed.parse(NUMBER)?)?,
            "max_steps" => self.max_steps(typed.parse(WHOLE)?),
            "fast" => self.fast(typed.is_on()?),
            "exact" => self.fast(!typed.is_on()?),
            "min_size" => self.min_size(typed.parse(WHOLE)?)?,
            "relax" => self.relax(typed.is_on()?),
            "no_relax" => self.relax(!typed.is_on()?),
            "superpixels" => self.superpixels(typed.parse(WHOLE)?)?,
            "compactness" => self.compactness(typed.parse(NUMBER)?)?,
            "regions" => self.regions(typed.parse(WHOLE)?)?,
            "merge" => self.merge(typed.parse(NUMBER)?)?,
            "merge_by" => self.merge_by(text.parse()?),
            "colors" => self.colors(typed.parse(WHOLE)?)?,
            "palette" => self.palette(text.parse()?),
            "no_curves" => self.curves(!typed.is_on()?),
            "simplify" => self.simplify(typed.parse(NUMBER)?)?,
            "picture" => self.picture(text.parse()?),
            "model" => self.model(std::path::PathBuf::from(text).into()),
            "steady" => self.steady(typed.is_on()?),
            "no_steady" => self.steady(!typed.is_on()?),
            "paper" => self.paper(text.parse()?),
            "stacked" => self.stacked(typed.is_on()?),
            "drop_ground" => self.drop_ground(typed.is_on()?),
            "quality" => self.quality(typed.parse(WHOLE)?)?,
            "keep_rest" => self.keep_rest(typed.is_on()?),
            "trim" => self.trim(typed.is_on()?),
            "canvas" => {
                let [width, height] = typed.size()?;
                self.canvas(width, height)?
            }
            "margin" => {
                match typed.parse("a whole number of pixels, or a percentage such as 8%")? {
                    Margin::Pixels(pixels) => self.margin(pixels)?,
                    Margin::Percent(percent) => self.margin_percent(percent)?,
                }
            }
            "background" => self.background(typed.color()?),
            "search" => self.search(text.parse()?),
            "device" => self.device(text.parse()?),
            _ => return Err(Error::option(format!("there is no option {name:?}"))),
        })
    }

    /// Returns the name and the value of each option that is set, as text that [`set`](Self::set)
    /// takes. A palette or a mask that was read from a file is given as that file's path.
    pub fn named(&self) -> Vec<(&'static str, String)> {
        let on = || Some("true".to_owned());
        let spatial = self.spatial.map(|spatial| match spatial {
            Spatial::Pixels(pixels) => number(pixels),
            Spatial::InProportion => "auto".into(),
        });
        let range = self.range.as_ref();
        let range = range.map(|range| list(range.iter().copied().map(number)));
        let bands = self.bands.as_ref();
        let bands = bands.map(|bands| list(bands.iter().map(|band| (band + 1).to_string())));
        let framing = self.output.framing;
        let canvas = (framing.canvas).map(|[width, height]| format!("{width}x{height}"));
        let means = &self.means;
        let unusual_device = Some(means.device).filter(|&device| device != Default::default());
        let all = [
            ("preset", word(self.preset)),
            ("space", word(self.space)),
            ("white", self.white.map(number)),
            ("bands", bands),
            ("spatial", spatial),
            ("range", range),
            ("min_size", word(self.min_size)),
            ("no_relax", on().filter(|_| self.relax == Some(false))),
            ("superpixels", word(self.superpixels)),
            ("compactness", self.compactness.map(number)),
            match self.fast {
                Some(Fast::None) => ("exact", on()),
                Some(Fast::Regions) => ("fast", Some("regions".into())),
                fast => ("fast", fast.and_then(|_| on())),
            },
            ("kernel", word(self.kernel)),
            ("tolerance", self.tolerance.map(number)),
            ("max_steps", word(self.max_steps)),
            match self.cut {
                Some(Cut::Count(count)) => ("regions", word(Some(count))),
                Some(Cut::Strength(strength)) => ("merge", Some(number(strength))),
                None => ("merge", None),
            },
            ("merge_by", word(self.merge_by)),
            ("model", word(self.model.as_ref())),
            match &self.palette {
                Some(PaletteChoice::Given(palette)) => ("palette", Some(palette.as_option())),
                Some(PaletteChoice::Fitted(count)) => ("colors", word(Some(count))),
                none => ("colors", none.as_ref().map(|_| "all".into())),
            },
            match self.curves {
                Some(CurveChoice::Off) => ("no_curves", on()),
                Some(CurveChoice::Within(pixels)) => ("curves", Some(number(pixels))),
                curves => ("curves", curves.and_then(|_| on())),
            },
            ("simplify", self.output.simplify.map(number)),
            ("picture", word(self.picture)),
            (
                "detail",
                word(
                    self.keeps_detail
                        .filter(|_| self.detailed.is_empty())
                        .map(|keeps| if keeps { "auto" } else { "none" }),
                ),
            ),
            match self.steady {
                Some(false) => ("no_steady", on()),
                steady => ("steady", steady.and_then(|_| on())),
            },
            ("paper", word(self.paper)),
            ("stacked", on().filter(|_| self.output.is_stacked)),
            ("drop_ground", on().filter(|_| self.output.drops_ground)),
            ("quality", word(self.output.quality)),
            ("trim", on().filter(|_| framing.trims)),
            ("canvas", canvas),
            ("margin", word(framing.margin)),
            ("background", self.output.background.map(palette::hex)),
            ("search", word(means.search)),
            ("device", word(unusual_device)),
        ];
        let set = all
            .into_iter()
            .filter_map(|(name, text)| Some((name, text?)));
        let places = self.detailed.iter().map(|place| ("detail", place.text()));
        set.chain(places)
            .chain(self.marks.iter().map(Mark::named))
            .collect()
    }
}

/// Prints the options that are set as the command's flags, quoted for the platform's shell.
impl Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&as_flags(self.named()))
    }
}

/// Joins pairs of an option's name and its value into flags for a command line.
pub(super) fn as_flags(values: Vec<(&str, String)>) -> String {
    let as_flag = |(name, text): (&str, String)| {
        let flag = match name {
            "spatial" | "range" | "min_size" => format!("-{}", &name[..1]),
            _ => format!("--{}", name.replace('_', "-")),
        };
        let word = shell_word(&text);
        match name {
            "palette" | "model" | "background" | "detail" => format!("{flag}={word}"),
            _ if text == "true" => flag,
            "curves" | "fast" => format!("{flag}={word}"),
            _ => format!("{flag} {word}"),
        }
    };
    Vec::from_iter(values.into_iter().map(as_flag)).join(" ")
}
