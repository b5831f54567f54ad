//! The results that the viewer can show, and the formats in which it saves each.

use std::path::PathBuf;

use anyhow::Result;
use modeseek::Preset;
use modeseek::io::{Content, Output};
use serde::Deserialize;

use crate::flags::as_flag;
use crate::template::Template;

/// The result that is on the screen, and that Save writes.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    /// The main picture, which `-o` writes.
    #[default]
    Picture,
    Smoothed,
    /// The regions, as borders drawn on the input.
    Outlines,
    /// The paint-by-numbers sheet.
    Sheet,
    /// The whole input, faded where the cut-out drops it, so that any part can be clicked.
    Choose,
    Cutout,
    Matte,
}

impl View {
    pub fn cuts_out(self) -> bool {
        matches!(self, Self::Choose | Self::Cutout | Self::Matte)
    }

    /// Returns the formats in which this result can be saved, with the usual one first.
    pub fn formats(self) -> Vec<Format> {
        let kinds: &[_] = match self {
            Self::Picture => &[
                ("Picture", "output", Content::Image, "png jpg webp tif"),
                ("Shapes", "output", Content::Image, "svg pdf"),
            ],
            Self::Smoothed => &[("Picture", "smoothed", Content::Smoothed, "png jpg webp tif")],
            Self::Outlines => &[
                ("Outlines", "outlines", Content::Outlines, "png jpg tif"),
                ("Labels", "labels", Content::Labels, "tif png npy"),
                ("Polygons", "polygons", Content::Polygons, "geojson json"),
                ("Measurements", "stats", Content::Stats, "csv json"),
            ],
            Self::Sheet => &[("Sheet", "sheet", Content::Sheet, "pdf svg")],
            Self::Choose | Self::Cutout => {
                &[("Cut-out", "cutout", Content::Cutout, "png webp tif jpg")]
            }
            Self::Matte => &[("Matte", "matte", Content::Matte, "png tif")],
        };
        let formats = kinds
            .iter()
            .flat_map(|&(label, flag, content, extensions)| {
                let format = move |extension| Format {
                    label,
                    flag,
                    content,
                    extension,
                    look: None,
                };
                str::split(extensions, ' ').map(format)
            });
        formats.collect()
    }
}

/// One way to save a result: an output flag of the command, and a file extension.
#[derive(Clone, Copy)]
pub struct Format {
    label: &'static str,
    flag: &'static str,
    pub content: Content,
    pub extension: &'static str,
    /// The look that the user picked, after which the main picture's file is named.
    pub look: Option<Preset>,
}

impl Format {
    /// Returns the text by which the page names this format, such as `labels tif`.
    pub fn id(self) -> String {
        format!("{} {}", self.flag, self.extension)
    }

    /// Returns the text of this format's entry in the page's list.
    pub fn label(self) -> String {
        format!("{} (.{})", self.label, self.extension)
    }

    pub fn flag(self) -> String {
        as_flag(self.flag, None)
    }

    /// Returns the format in which the screen shows this one. That is SVG for a PDF, and the
    /// regions' outlines for labels, polygons and tables, which are no pictures.
    pub fn shown(self) -> Self {
        match (self.content, self.extension) {
            (Content::Labels | Content::Polygons | Content::Stats, _) => {
                View::Outlines.formats()[0]
            }
            (_, "pdf") => Self {
                extension: "svg",
                ..self
            },
            _ => self,
        }
    }

    /// Returns the word that tells the output's files from those of other outputs and other looks.
    fn word(self) -> String {
        match (self.flag, self.look) {
            ("output", Some(look)) => look.to_string(),
            ("output", None) => "painted".into(),
            (flag, _) => flag.into(),
        }
    }

    /// Returns the output's path for one image, with `{name}` for the input's name.
    pub fn path(self) -> PathBuf {
        format!("{{name}}-{}.{}", self.word(), self.extension).into()
    }

    /// Returns the output's path for a batch, which is in a folder of its own.
    pub fn batch_path(self) -> PathBuf {
        format!("{}/{{name}}.{}", self.word(), self.extension).into()
    }

    /// Returns the output for an input of this `name`. It keeps its bytes in memory.
    pub fn output(self, name: impl Into<PathBuf>) -> Result<Output> {
        let path = Template::new(&self.path()).fill(&name.into(), "", "");
        Ok(Output::new(path, self.content)?.in_memory())
    }
}
