//! Changing the options of a pipeline: what is computed again, and what is kept.

use modeseek::{
    ErrorKind, Frame, FrameFilter, Options, Picture, Pipeline, Preset, Progress, Raster, Series,
};
use rand::prelude::*;

use crate::common::*;

/// Changes to every stage but the model's, each as an option's name and value.
const CHANGES: &str = "spatial=4 spatial=6 range=5 range=auto min_size=40 white=300 bands=1,2 \
    space=luv relax=false fast=true fast=regions kernel=epanechnikov preset=poster preset=paint preset=trace \
    preset=count superpixels=40 compactness=3 regions=6 merge=0.3 merge_by=color colors=4 colors=all \
    palette=#000,#fff curves=true curves=false simplify=2 detail=auto detail=none \
    detail=20,20,70,70 paper=a5 picture=smoothed steady=true steady=false keep=9,9 drop=60,90 \
    trim=true canvas=40x30 background=black";

/// Every result of a pipeline, in a form that can be compared.
fn results(pipeline: &Pipeline) -> impl PartialEq + use<> {
    let on_screen = [Picture::Painted, Picture::Smoothed]
        .map(|picture| pipeline.on_screen(Some(picture)).unwrap().clone());
    let pictures = [
        pipeline.smoothed(),
        pipeline.painted(),
        pipeline.picture(),
        pipeline.cutout_picture(),
    ];
    let labels = [pipeline.fine(), pipeline.labels()].map(|labels| labels.unwrap().clone());
    (
        pictures,
        on_screen,
        labels,
        format!("{:?}", pipeline.stats().unwrap()),
    )
}

/// Applies `changes` one after another, and compares each pipeline with a new one.
fn assert_chain_matches_new_pipelines<'a>(changes: impl Iterator<Item = &'a str>) {
    let image = Raster::from(face().crop_imm(10, 20, 80, 100));
    let mut chained = Pipeline::new(&image, &Options::new()).unwrap();
    for change in changes {
        let (name, text) = change.split_once('=').unwrap();
        let options = chained.options().clone().set(name, text).unwrap();
        match Pipeline::new(&image, &options) {
            Ok(new) => {
                chained = chained.with(&options).unwrap();
                assert_eq!(chained.settings(), new.settings());
                assert!(
                    results(&chained) == results(&new),
                    "{change} gave {options}"
                );
            }
            Err(error) => assert_eq!(chained.with(&options).unwrap_err(), error),
        }
    }
}

#[test]
fn any_chain_of_changes_gives_the_results_of_a_new_pipeline() {
    let changes = Vec::from_iter(CHANGES.split_whitespace());
    let mut rng = seeded(2);
    for _ in 0..16 {
        assert_chain_matches_new_pipelines(changes.choose_multiple(&mut rng, 8).copied());
    }
}

#[test]
#[cfg(feature = "sam-download")]
#[ignore = "downloads the weights"]
fn the_real_weights_give_the_results_of_a_new_pipeline_after_any_change() {
    let mut changes = [
        "regions=5",
        "keep=40,40",
        "merge_by=color",
        "white=300",
        "detail=40,40",
    ];
    changes.shuffle(&mut seeded(1));
    let chain = ["merge=0.3", "drop=70,90", "model=sam"]
        .into_iter()
        .chain(changes);
    assert_chain_matches_new_pipelines(chain);
}

/// A cancelled handle makes any stage fail that filters, finds regions or merges again.
#[test]
fn a_change_keeps_the_stages_that_it_does_not_touch() {
    let first = Pipeline::new(face(), &Options::new()).unwrap();
    first.tree().unwrap();
    first.smoothed().unwrap();
    let cancelled = Progress::new();
    cancelled.cancel();
    let changed = |name, text| {
        let options = Options::new().progress(cancelled.clone());
        first.with(&options.set(name, text).unwrap()).unwrap()
    };
    for (name, text) in [("regions", "5"), ("colors", "3"), ("curves", "true")] {
        assert!(changed(name, text).painted().is_ok());
    }
    let coarser = changed("min_size", "50");
    assert!(coarser.smoothed().is_ok());
    assert_eq!(coarser.fine().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(!changed("spatial", "5").has_modes());
}

/// The second frame of a steady poster whose camera pans, so that its own automatic range differs.
fn second_frame() -> Pipeline {
    let frame = |left| photo("astronaut").crop_imm(left, 60, 120, 120);
    let mut series = Series::new(&Options::new().preset(Preset::Poster));
    series.take(frame(160)).unwrap().painted().unwrap();
    series.take(frame(168)).unwrap()
}

#[test]
fn a_new_look_keeps_the_regions_and_tracks_of_a_steady_frame() {
    let expected = second_frame();
    assert!(expected.tracks().unwrap().is_some());
    for (name, text) in [
        ("colors", "4"),
        ("palette", "#000,#fff"),
        ("curves", "false"),
    ] {
        let frame = second_frame();
        let changed = frame
            .with(&frame.options().clone().set(name, text).unwrap())
            .unwrap();
        assert_eq!(changed.labels().unwrap(), expected.labels().unwrap());
        assert_eq!(changed.tracks().unwrap(), expected.tracks().unwrap());
        assert_ne!(changed.painted().unwrap(), expected.painted().unwrap());
    }
}

#[test]
fn a_steady_frame_with_another_filter_or_out_of_steady_mode_has_the_regions_of_a_lone_image() {
    for (name, text) in [("spatial", "5"), ("steady", "false")] {
        let frame = second_frame();
        frame.painted().unwrap();
        // A poster's shapes would still follow the palette and the importance of the series.
        let options = frame.options().clone().detail(false);
        let changed = frame.with(&options.set(name, text).unwrap()).unwrap();
        let alone = Pipeline::new(frame.image(), changed.settings().options()).unwrap();
        assert_eq!(changed.labels().unwrap(), alone.labels().unwrap());
        assert_eq!(changed.smoothed().unwrap(), alone.smoothed().unwrap());
        assert_eq!(changed.tracks().unwrap(), None);
    }
}

#[test]
fn a_first_frame_equals_a_lone_picture() {
    let frame = photo("astronaut").crop_imm(130, 30, 200, 200).to_rgb8();
    let poster = Options::new().preset(Preset::Poster);
    let looks = [
        poster.clone(),
        poster.clone().regions(40).unwrap(),
        poster.paper("a5".parse().unwrap()),
        Options::new().preset(Preset::Denoise).colors(5).unwrap(),
    ];
    for options in looks {
        let alone = Pipeline::new(Frame::from(&frame), &options).unwrap();
        let mut filter = FrameFilter::new(options.clone());
        let mut out = frame.clone();
        filter.smooth(&frame, &mut out).unwrap();
        assert_eq!(
            out.as_raw(),
            alone.smoothed().unwrap().samples::<u8>().unwrap()
        );
        filter.paint(&frame, &mut out).unwrap();
        assert!(
            out.as_raw() == alone.painted().unwrap().samples::<u8>().unwrap(),
            "{options}"
        );
    }
}
