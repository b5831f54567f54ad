//! Compares the network with the outputs of transformers, which `tests/data/make_sam.py` writes.

use image::imageops::FilterType;
use serde_json::Value;

use super::*;

fn expected() -> Value {
    serde_json::from_str(include_str!("../../../tests/data/sam.json")).unwrap()
}

/// Returns pseudo-random values for the tensor of this `name` and `shape`, equal to those that
/// `make_sam.py` gives it.
fn made_up(name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let seed = name.bytes().fold(0u32, |seed, byte| {
        seed.wrapping_mul(31).wrapping_add(byte.into())
    });
    let inputs: usize = shape[1..].iter().product();
    let value = |index: usize| {
        let mixed = (index as u32)
            .wrapping_add(seed)
            .wrapping_mul(2_654_435_761);
        let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(2_246_822_519);
        ((mixed >> 8) as f32 / (1 << 23) as f32 - 1.0) * (2.0 / inputs as f32).sqrt()
    };
    Ok((0..shape.iter().product()).map(value).collect())
}

fn made_up_network() -> Network {
    let config = HieraConfig::from_json(expected()["config"].to_string().as_bytes()).unwrap();
    Network::new(&config, &Tensors::new(&made_up)).unwrap()
}

/// Returns a sample of the network's image features, and then of its masks for three prompts: a
/// point, two points with a mask, and a box.
fn numbers(network: Arc<Network>) -> Vec<Vec<f32>> {
    let photo = image::open("samples/astronaut.png").unwrap();
    let square = photo.resize_exact(1024, 1024, FilterType::Nearest);
    let encoded = (network.encode(&square.into_rgba8(), &Progress::new())).unwrap();
    let sample = |values: &[f32]| {
        let step = values.len() / 24 + 37;
        Vec::from_iter(values.iter().copied().step_by(step))
    };
    let of_mask = |mask: &Mask| [sample(&mask.logits), vec![mask.trust]].concat();
    let (inside, outside) = (Hint::Inside([0.4, 0.6]), Hint::Outside([0.75, 0.8]));
    let first = encoded.ask(&[inside], None);
    let second = encoded.ask(&[inside, outside], Some(&first.readings[2]));
    let boxed = encoded.ask(&[Hint::Around([[0.3, 0.02], [0.6, 0.45]])], None);
    let masks = first.readings.iter().chain([&second.single, &boxed.single]);
    let features = sample(&encoded.features.tokens);
    [features].into_iter().chain(masks.map(of_mask)).collect()
}

fn assert_agrees(network: Network, key: &str) {
    let expected: Vec<Vec<f32>> = serde_json::from_value(expected()[key].take()).unwrap();
    let found = numbers(Arc::new(network));
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        let is_near = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-3;
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(is_near),
            "{found:?}\n{expected:?}"
        );
    }
}

#[test]
fn made_up_weights_give_the_numbers_of_transformers() {
    assert_agrees(made_up_network(), "made_up");
}

#[test]
#[cfg(feature = "sam-download")]
#[ignore = "downloads the weights"]
fn the_real_weights_give_the_numbers_of_transformers() {
    assert_agrees(
        Network::load(&Model::Sam, &Progress::new()).unwrap(),
        "real",
    );
}

#[test]
fn the_thread_count_changes_no_bit() {
    let network = Arc::new(made_up_network());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build().unwrap().install(|| numbers(network.clone()))
    });
    assert_eq!(one, three);
}
