//! Disjoint sets whose root is always their lowest member, so that roots come in order of first pixel.

pub(super) struct Forest(Vec<u32>);

impl Forest {
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).collect())
    }

    /// Adds a set of one.
    #[inline]
    pub fn push(&mut self) -> u32 {
        self.0.push(self.0.len() as u32);
        self.0.len() as u32 - 1
    }

    #[inline]
    pub fn root(&mut self, mut member: u32) -> u32 {
        loop {
            let parent = self.0[member as usize];
            let above = self.0[parent as usize];
            if above == parent {
                return parent;
            }
            self.0[member as usize] = above;
            member = above;
        }
    }

    /// Joins the sets of `a` and `b`, and returns their root.
    #[inline]
    pub fn join(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
        a.min(b)
    }

    /// Numbers the sets from 0 in order of their roots. Returns each member's number, and the count.
    pub fn into_numbers(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        for member in 0..self.0.len() {
            let parent = self.0[member] as usize;
            self.0[member] = if parent == member {
                count
            } else {
                self.0[parent]
            };
            count += u32::from(parent == member);
        }
        (self.0, count as usize)
    }
}
