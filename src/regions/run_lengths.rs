//! Region masks in the run-length encoding of the COCO data set.

use rayon::prelude::*;

use super::Labels;

/// Number of bits of a run length that each character of a compressed COCO mask holds. The bit
/// above them says that more characters follow.
const BITS_PER_CHARACTER: u32 = 5;
const MORE: u8 = 1 << BITS_PER_CHARACTER;
const SIGN: u8 = MORE >> 1;
const FIRST_CHARACTER: u8 = b'0';
/// Number of run lengths at the start of a compressed COCO mask that are stored as they are. Each
/// later one is stored as its difference from the run length two before.
const PLAIN_COUNTS: usize = 3;

impl Labels {
    /// Returns the mask of each region, from label 1 on, as the `counts` of a compressed COCO
    /// run-length mask. The `size` that goes with it is the height and the width.
    ///
    /// ```
    /// let labels = modeseek::Labels::new(3, 2, [1, 1, 2, 1, 2, 2])?;
    /// assert_eq!(labels.coco_masks(), ["033", "33"]);
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    pub fn coco_masks(&self) -> Vec<String> {
        let pixels = self.as_slice().len();
        // For each label, the places at which its mask turns on or off, counted down the columns.
        let mut changes = vec![Vec::new(); self.count() + 1];
        let column = |x: usize| self.as_slice()[x..].iter().step_by(self.width());
        let mut current = 0;
        for (place, &label) in (0..self.width()).flat_map(column).enumerate() {
            if label != current {
                changes[current as usize].push(place);
                changes[label as usize].push(place);
                current = label;
            }
        }
        changes
            .into_par_iter()
            .skip(1)
            .map(|changes| encode(&changes, pixels))
            .collect()
    }
}

/// Encodes a mask of `pixels` pixels that turns on or off at each index in `changes`.
fn encode(changes: &[usize], pixels: usize) -> String {
    let starts = [0].iter().chain(changes);
    let ends = changes.iter().chain([&pixels]);
    let counts: Vec<i64> = starts
        .zip(ends)
        .map(|(start, end)| (end - start) as i64)
        .collect();
    let mut text = String::new();
    for (index, &count) in counts.iter().enumerate() {
        let number = if index < PLAIN_COUNTS {
            count
        } else {
            count - counts[index - 2]
        };
        push_number(number, &mut text);
    }
    text
}

/// Appends `number` to `text` in COCO's variable-length code: two's complement, five bits to a
/// character and the lowest first, until only copies of the sign are left.
fn push_number(mut number: i64, text: &mut String) {
    loop {
        let bits = number as u8 % MORE;
        number >>= BITS_PER_CHARACTER;
        let is_last = number == if bits & SIGN == 0 { 0 } else { -1 };
        text.push((FIRST_CHARACTER + bits + if is_last { 0 } else { MORE }).into());
        if is_last {
            return;
        }
    }
}
