//! Disjoint sets whose root is always their lowest member, so that roots come in order of first
//! pixel.

/// A union-find structure over the numbers from 0.
#[derive(Default)]
pub(crate) struct Forest {
    parents: Vec<u32>,
}

impl Forest {
    pub fn new(len: usize) -> Self {
        Self {
            parents: (0..len as u32).collect(),
        }
    }

    /// Adds a new member in a set of its own, and returns it.
    #[inline]
    pub fn push(&mut self) -> u32 {
        let member = self.parents.len() as u32;
        self.parents.push(member);
        member
    }

    /// Adds the members of `other` in their sets, and returns the number that its member 0 gets.
    pub fn append(&mut self, other: Self) -> u32 {
        let first = self.parents.len() as u32;
        self.parents
            .extend(other.parents.iter().map(|parent| first + parent));
        first
    }

    /// Returns the lowest member of `member`'s set, and halves the path to it on the way.
    #[inline]
    pub fn root(&mut self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize];
            let grandparent = self.parents[parent as usize];
            if grandparent == parent {
                return parent;
            }
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
    }

    #[inline]
    pub fn roots(&mut self, [a, b]: [u32; 2]) -> [u32; 2] {
        [self.root(a), self.root(b)]
    }

    /// Joins the sets of `a` and `b`, and returns their root.
    #[inline]
    pub fn join(&mut self, a: u32, b: u32) -> u32 {
        let a = self.root(a);
        let b = self.root(b);
        self.parents[a.max(b) as usize] = a.min(b);
        a.min(b)
    }

    /// Numbers the sets from 0 in order of their roots. Returns each member's number, and the
    /// count.
    pub fn into_numbers(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        // A parent comes before its children, so its entry already holds its number.
        for member in 0..self.parents.len() {
            let parent = self.parents[member] as usize;
            self.parents[member] = if parent == member {
                count
            } else {
                self.parents[parent]
            };
            count += u32::from(parent == member);
        }
        (self.parents, count as usize)
    }
}

/// Replaces each of `members` by its entry in `numbers`.
pub(super) fn renumber(members: &mut [u32], numbers: &[u32]) {
    for member in members {
        *member = numbers[*member as usize];
    }
}
