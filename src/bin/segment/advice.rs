//! Warnings that a picture was probably not taken as its user meant.

use modeseek::{Modes, Preset, Raster, SampleType, Space};

use crate::args::Args;

pub fn on_filtering(image: &Raster, modes: &Modes, args: &Args) -> Vec<String> {
    if modes.valid_pixels() == 0 {
        return vec!["no pixel has data, so there are no regions".into()];
    }
    let warnings = [
        wide_range(modes, args),
        undeclared_fill(image, modes),
        no_photo(image, modes, args),
        modes
            .device_use()
            .fault()
            .map(|fault| format!("the processor took over: {fault}")),
    ];
    warnings.into_iter().flatten().collect()
}

fn wide_range(modes: &Modes, args: &Args) -> Option<String> {
    let unit = match modes.settings().space() {
        Space::Raw => "the file's own sample values",
        _ => {
            "ΔE, where black to white is 100 and 5 to 8 suits most photos; --space raw takes the file's \
             own values"
        }
    };
    (args.range.0.is_some() && modes.range_covers_all_colors())
        .then(|| format!("the range is wider than all the picture's colours; its unit is {unit}"))
}

fn undeclared_fill(image: &Raster, modes: &Modes) -> Option<String> {
    let fill = modes.undeclared_fill()?;
    // Debug writes a very large value with an exponent, and an f32 with no more digits than it has.
    let text = match image.sample_type() {
        SampleType::F32 => format!("{:?}", fill as f32),
        _ => format!("{fill:?}"),
    };
    let fill = text.trim_end_matches(".0");
    Some(format!(
        "many pixels hold {fill}, far from all other values; if it marks missing data, add --nodata {fill}"
    ))
}

fn no_photo(image: &Raster, modes: &Modes, args: &Args) -> Option<String> {
    let was_left_open = args.space.0.is_none()
        && args.bands.is_empty()
        && args.preset != Some(Preset::Denoise)
        && !args.stack;
    (was_left_open && image.bands() == 3 && modes.settings().space() == Space::Raw).then(|| {
        "the three bands are taken as raw data, which merges by color and not by objects; for a photo add \
         --white with the value of white, and else --space raw"
            .into()
    })
}
