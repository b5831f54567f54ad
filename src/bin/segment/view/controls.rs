//! The viewer's controls: the options that they set, and their labels in messages.

use modeseek::Warning;

use crate::flags::as_flag;

/// The options that the page may set. Each has the label of its control, and an example of a valid
/// value, with which the library is asked whether the control would have an effect.
///
/// An option comes after those that it needs, and of two that do not go together the earlier holds.
/// None is read as the name of a file, so the page cannot make the server open one.
pub const CONTROLS: [(&str, &str, &str); 23] = [
    ("preset", "Look", "paint"),
    ("spatial", "Spatial radius", "8"),
    ("range", "Colour radius", "5"),
    ("min_size", "Minimum size", "20"),
    ("superpixels", "Superpixels", "100"),
    ("fast", "Fast filter", "true"),
    ("merge", "Merge strength", "0.5"),
    ("regions", "Regions", "10"),
    ("model", "Whole objects", "true"),
    ("colors", "Colours", "8"),
    ("palette", "Palette", "#000,#fff"),
    ("curves", "Smooth borders", "true"),
    ("simplify", "Simplify", "2"),
    ("detail", "Keep detail", "true"),
    ("paper", "Paper", "a4"),
    ("stacked", "Stacked shapes", "true"),
    ("drop_ground", "No background shape", "true"),
    ("quality", "Quality", "80"),
    ("keep_rest", "Keep the rest", "true"),
    ("trim", "Trim", "true"),
    ("canvas", "Canvas", "100x100"),
    ("margin", "Margin", "0"),
    ("background", "Background", "white"),
];
/// The labels of all else on the page that a message may name as an option.
const OTHER_LABELS: [(&str, &str); 6] = [
    ("resize", "Longer side"),
    ("keep", "keep"),
    ("drop", "drop"),
    ("box", "box"),
    ("drop_box", "box"),
    ("sheet", "Paint by numbers"),
];

/// Returns an example of a valid value for the control of the option `name`, or `None` if the option
/// has no control.
pub fn example(name: &str) -> Option<&'static str> {
    let control = CONTROLS.iter().find(|(option, ..)| *option == name);
    control.map(|&(.., example)| example)
}

/// Returns the option that the switch `name` turns off, as `exact` does `fast`. One checkbox stands
/// for both.
pub fn turned_off_by(name: &str) -> Option<&'static str> {
    match name {
        "exact" => Some("fast"),
        "no_curves" => Some("curves"),
        _ => None,
    }
}

/// Returns how the viewer's messages name an option: by the label of its control, such as "Minimum
/// size", or else by the flag that sets it when the viewer is started.
pub fn as_control(name: &str, value: Option<&str>) -> String {
    let labels = CONTROLS
        .into_iter()
        .map(|(option, label, _)| (option, label));
    match (
        labels
            .chain(OTHER_LABELS)
            .find(|(option, _)| *option == name),
        value,
    ) {
        (Some((_, label)), None) => label.into(),
        (Some((_, label)), Some(value)) => format!("{label}: {value}"),
        (None, _) => format!("{} (when you start the viewer)", as_flag(name, value)),
    }
}

/// Returns the text of each warning, with any option that it mentions named by the label of its
/// control.
pub fn worded(warnings: &[Warning]) -> Vec<String> {
    Vec::from_iter(warnings.iter().map(|warning| warning.worded(as_control)))
}
