//! The fast mode against a naive version, which lets every pixel climb and then picks for each.

use super::*;
use engine::Axes;

/// Every pixel's point, and how far its own climb takes it.
struct Climbed {
    size: [usize; 2],
    /// `None` for a pixel with no data.
    points: Vec<Option<Vec<i64>>>,
    shifts: Vec<Vec<i64>>,
}

fn climb_every_pixel(lattice: &Lattice, options: &Options, whole: &Rect) -> Climbed {
    let run = Filtering::new(options.climbing([1, 1]), [0, 0]).unwrap();
    let engine = run.engine(lattice, Fast::new(&run.climbing, [0, 0]).as_ref());
    let every_pixel = Grid {
        step: 1,
        origin: [0, 0],
    };
    let pixels = engine.pixels_by_tiles(whole, every_pixel);
    let block = engine.block(whole).unwrap();
    let ends = engine.climb(&block, &pixels).unwrap();

    let mut climbed = Climbed {
        size: lattice.size(),
        points: vec![None; whole.pixels()],
        shifts: vec![vec![0; block.axes().count()]; whole.pixels()],
    };
    let shifts = ends.shifts.chunks_exact(block.axes().count());
    for (pixel, shift) in pixels.iter().zip(shifts) {
        let [x, y] = pixel.map(|index| index as usize);
        let position = [x, y].map(|index| index as i32 * lattice.pitch());
        let color = (0..lattice.channels()).map(|channel| block.channel(channel).at(x, y));
        let index = y * climbed.size[0] + x;
        climbed.points[index] = Some(position.into_iter().chain(color).map(i64::from).collect());
        climbed.shifts[index] = shift.iter().copied().map(i64::from).collect();
    }
    climbed
}

/// The shift of the pixel at `x` and `y`, where leaders are `step` apart.
fn follow(climbed: &Climbed, radius: f64, step: usize, [x, y]: [usize; 2]) -> Vec<i64> {
    let [width, height] = climbed.size;
    let own_shift = climbed.shifts[y * width + x].clone();
    let Some(own) = &climbed.points[y * width + x] else {
        return own_shift;
    };
    let lines = |index: usize, len: usize| {
        let first = (index / step).saturating_sub(1);
        (first * step..len.min((index / step + 3) * step)).step_by(step)
    };
    let candidates = lines(y, height)
        .flat_map(|row| lines(x, width).map(move |column| row * width + column))
        .filter_map(|leader| Some((climbed.points[leader].as_ref()?, &climbed.shifts[leader])));
    let distance = |point: &[i64]| -> i64 {
        let along = |axis: usize| match Axes::channel(axis) {
            Some(_) => (point[axis] - own[axis]).pow(2),
            None => (point[axis] - own[axis]).pow(2) / 2,
        };
        (0..own.len()).map(along).sum()
    };
    let squared = |radii: f64| (radii * radius).powi(2) as i64;
    let nearest = candidates.min_by_key(|(point, _)| distance(point));
    let Some((point, shift)) = nearest.filter(|(point, _)| distance(point) <= squared(0.9)) else {
        return own_shift;
    };
    let moved: i64 = shift.iter().map(|units| units * units).sum();
    if moved <= squared(0.04) {
        return shift.clone();
    }
    (0..own.len())
        .map(|axis| point[axis] + shift[axis] - own[axis])
        .collect()
}

#[test]
fn each_pixel_follows_the_nearest_leader_or_climbs_alone() {
    let rng = &mut StdRng::seed_from_u64(3);
    for case in 0..36 {
        let bands = [1, 3, 2, 4, 3, 9][case % 6];
        let size = [90, 70].map(|most| rng.random_range(1..most));
        let span = *[100.0, 2400.0, 1e7].choose(rng).unwrap();
        let image = random_image(rng, size, bands, span);
        let (spatial, step) = *[(5.0, 2), (8.0, 3), (21.0, 6), (112.0, 18)]
            .choose(rng)
            .unwrap();
        let options = Options::new().spatial(spatial).unwrap();
        let options = options.range(20.0).unwrap().fast(true).max_steps(6);
        let options = options.keep_positions(true);
        let whole = Rect {
            columns: 0..size[0],
            rows: 0..size[1],
        };
        let colors = Colors::new(&image, options.space, None).unwrap();
        let settings = options.settle_colors(&colors).unwrap();
        let lattice = Lattice::new(colors, &settings);
        let climbed = climb_every_pixel(&lattice, &options, &whole);

        for (name, level) in simd::levels() {
            let backend = Backend::Vector(level);
            let side = Some(rng.random_range(20..100));
            let modes = run(&image, &options, backend, Offload::default(), side).unwrap();
            let planes = Planes {
                channels: bands,
                has_positions: true,
            };
            for pixel in 0..whole.pixels() {
                let [x, y] = [pixel % size[0], pixel / size[0]];
                let expected = follow(&climbed, lattice.radius(), step, [x, y]);
                for plane in 0..planes.count() {
                    let mut found = [0.0];
                    modes.shifts.add_to(x, y, plane, &mut found);
                    let expected = expected[planes.axis(plane)] as f64;
                    assert_eq!(found, [expected], "case {case}, {name}, at {x}, {y}");
                }
            }
        }
    }
}
