// The climb as `Spec` defines it, for a queue of points.
//
// This is a template. `shader.rs` puts the constants CHANNELS, PLANES, IS_PAIRED, IS_FLAT, TEAM,
// WORKGROUP and PADDING before it, and repeats a line for each channel or plane that it names with
// a dollar sign. Drivers do not unroll such loops reliably.

// The settings of one job, in the order in which `Dispatch::parameters` writes them.
struct Parameters {
    climbs: u32,
    // Largest number of points in one dispatch.
    slice: u32,
    ring_mask: u32,
    max_steps: u32,
    // Number of columns and of rows of samples.
    size: vec2<i32>,
    covered_low: vec2<i32>,
    covered_high: vec2<i32>,
    pitch: i32,
    plane_stride: i32,
    row_stride: i32,
    limit: i32,
    reach: i32,
    least_step: i32,
    middle: i32,
    gain: u32,
    dropped_bits: u32,
    first_coefficient: i32,
    coefficients: vec4<i32>,
}

// A first-in, first-out queue of the unfinished climbs. The `count` from `head` on take a step in
// this dispatch.
struct Queue {
    head: u32,
    count: u32,
    tail: atomic<u32>,
    // Each entry is a climb's number, XORed with its index here. A new buffer of zeros then holds
    // every climb in order.
    ring: array<u32>,
}

@group(0) @binding(0) var<uniform> job: Parameters;
@group(0) @binding(1) var<storage, read_write> queue: Queue;
@group(0) @binding(2) var<storage, read> samples: array<i32>;
// One plane for each axis, with each climb's coordinate. A last plane has each climb's number of
// steps, or 0 once it has strayed.
@group(0) @binding(3) var<storage, read_write> points: array<i32>;
@group(0) @binding(4) var<storage, read_write> workgroups: array<u32, 3>;

const X = 0u;
const Y = 1u;
const COLOR = 2u;
const AXES = COLOR + CHANNELS;
// A point's totals are a sum for each axis, and then the weight.
const WEIGHT = AXES;
const TOTALS = AXES + 1u;
// Number of teams in a workgroup. A team is TEAM invocations that share one point's window.
const TEAMS = WORKGROUP / TEAM;
const SLOTS_PER_PLANE = 1u + u32(IS_PAIRED);

var<workgroup> team_totals: array<atomic<i32>, TEAMS * TOTALS>;

// Takes the next slice of the queue, and sizes the dispatch of `advance` for it.
@compute @workgroup_size(1)
fn plan() {
    queue.head += queue.count;
    queue.count = min(atomicLoad(&queue.tail) - queue.head, job.slice);
    workgroups = array((queue.count + TEAMS - 1u) / TEAMS, 1u, 1u);
}

// Moves each point of the slice one step.
@compute @workgroup_size(WORKGROUP)
fn advance(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) invocation: u32) {
    let team = invocation / TEAM;
    let member = invocation % TEAM;
    let in_slice = group.x * TEAMS + team;
    let has_point = in_slice < queue.count;
    let place = (queue.head + in_slice) & job.ring_mask;
    var climb = 0u;
    var point: array<i32, AXES>;
    var totals: array<i32, TOTALS>;
    if has_point {
        climb = queue.ring[place] ^ place;
        point[$axis] = points[$axis * job.climbs + climb];
        scan(point, i32(member), &totals);
    }
    if TEAM > 1u {
        atomicAdd(&team_totals[team * TOTALS + $total], totals[$total]);
        workgroupBarrier();
        totals[$total] = atomicLoad(&team_totals[team * TOTALS + $total]);
    }
    if has_point && member == 0u {
        move_point(climb, point, totals);
    }
}

// Adds one team member's share of the weighted differences and the weights: every TEAM-th column.
// It writes through a pointer, because a function in HLSL cannot return an array.
fn scan(point: array<i32, AXES>, member: i32, totals: ptr<function, array<i32, TOTALS>>) {
    let rows = indices_within(point[Y], job.reach, job.size.y);
    for (var row = rows.x; row < rows.y; row++) {
        // A float's root is close enough, since the exact test follows.
        let down = row * job.pitch - point[Y];
        let half_chord = i32(sqrt(f32(job.limit - down * down))) + 1;
        let columns = indices_within(point[X], half_chord, job.size.x);
        let row_start = (row + PADDING) * job.row_stride + PADDING;
        for (var column = columns.x + member; column < columns.y; column += i32(TEAM)) {
            var values: array<i32, PLANES>;
            values[$plane] = samples[row_start + i32($plane) * job.plane_stride + column];

            var differences: array<i32, AXES>;
            differences[X] = column * job.pitch - point[X];
            // This uses the stored y, and not `down`, because that puts a sample with no data out
            // of reach.
            differences[Y] = difference(values[PLANES - 1u], SLOTS_PER_PLANE - 1u, point[Y]);
            differences[COLOR + $channel] = difference(values[$channel / SLOTS_PER_PLANE], $channel % SLOTS_PER_PLANE, point[COLOR + $channel]);

            var squared = 0;
            squared += differences[$axis] * differences[$axis];
            if squared <= job.limit {
                let weight = weight_at(squared);
                totals[WEIGHT] += weight;
                totals[$axis] += weight * differences[$axis];
            }
        }
    }
}

// Returns the start and the end of the indices below `count` that lie within `reach` of `position`.
fn indices_within(position: i32, reach: i32, count: i32) -> vec2<i32> {
    let start = (max(position - reach, 0) + job.pitch - 1) / job.pitch;
    let end = max(position + reach + job.pitch, 0) / job.pitch;
    return vec2(start, min(end, count));
}

// Returns one slot of `value` minus `coordinate`. The result is exact where it is in reach.
fn difference(value: i32, slot: u32, coordinate: i32) -> i32 {
    if IS_PAIRED {
        return (((value >> (16u * slot)) - coordinate) << 16u) >> 16u;
    }
    return clamp(value - coordinate, -job.reach - 1, job.reach + 1);
}

// Returns the weight at a squared distance, as `Spec::weight` does.
fn weight_at(squared: i32) -> i32 {
    if IS_FLAT {
        return 1;
    }
    let variable = ((job.middle - squared) << job.gain) >> 16u;
    var value = job.first_coefficient;
    value = (value >> 16u) * variable + job.coefficients.x;
    value = (value >> 16u) * variable + job.coefficients.y;
    value = (value >> 16u) * variable + job.coefficients.z;
    value = (value >> 16u) * variable + job.coefficients.w;
    return value >> job.dropped_bits;
}

// Returns the rounded move along one axis, as `Spec::step` does. It divides magnitudes, since
// drivers disagree on negative remainders.
fn units_to_move(differences: i32, total_weight: i32) -> i32 {
    let weight = max(total_weight, 1);
    let quotient = abs(differences) / weight;
    let twice_rest = 2 * (abs(differences) - quotient * weight);
    let mean = quotient + i32(twice_rest + (quotient & 1) > weight);
    return sign(differences) * mean;
}

// Moves a point by its totals, and puts it back in the queue if it goes on.
fn move_point(climb: u32, point: array<i32, AXES>, totals: array<i32, TOTALS>) {
    var moves: array<i32, AXES>;
    var squared = 0;
    moves[$axis] = units_to_move(totals[$axis], totals[WEIGHT]);
    squared += moves[$axis] * moves[$axis];
    points[$axis * job.climbs + climb] = point[$axis] + moves[$axis];

    let counter = AXES * job.climbs + climb;
    let steps = points[counter] + 1;
    let goes_on = squared >= job.least_step && u32(steps) < job.max_steps;
    let position = vec2(point[X] + moves[X], point[Y] + moves[Y]);
    let is_covered = all(position >= job.covered_low) && all(position <= job.covered_high);
    points[counter] = select(steps, 0, goes_on && !is_covered);
    if goes_on && is_covered {
        let place = atomicAdd(&queue.tail, 1u) & job.ring_mask;
        queue.ring[place] = climb ^ place;
    }
}
