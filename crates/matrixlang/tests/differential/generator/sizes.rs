//! The few sizes that one program uses. They lie around those at which the engines change their method.

use reference::SplitMix;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Arrays in variables, and the widths of vectors.
    Small,
    /// Short vectors, tiles, direct kernels, blocks of factorizations and exact products.
    Medium,
    /// Blocks of sums, panels of products, and threads in kernels.
    Large,
    /// Bands of rows, and threads in fused loops.
    Tall,
    /// Bands of rows that overlap.
    Grid,
}

impl Scale {
    pub fn random(random: &mut SplitMix) -> Scale {
        match random.below(100) {
            0..60 => Scale::Small,
            60..92 => Scale::Medium,
            92 if random.chance(50) => Scale::Grid,
            92..96 => Scale::Large,
            _ => Scale::Tall,
        }
    }

    /// Ascending.
    pub fn sizes(self, random: &mut SplitMix) -> Vec<usize> {
        let (others, thresholds): (&[usize], &[usize]) = match self {
            Scale::Small => (&[0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6], &[2, 3, 4, 4, 6, 8, 8, 12, 16]),
            Scale::Medium => (&[0, 1, 2, 3, 4, 5, 8, 9, 12, 17, 33], &[16, 24, 24, 32, 32, 48, 64, 72]),
            Scale::Large => (&[1, 2, 3, 4, 7, 13, 40], &[96, 128, 128, 256, 256, 288, 384, 512]),
            Scale::Tall => (&[1, 2, 3, 8, 9, 16, 20, 33], &[1024, 2048, 4096, 4096, 8192, 8192, 32768]),
            Scale::Grid => return random.pick(&[[9, 12000], [65, 1025], [130, 512], [257, 300]]).into(),
        };
        let mut sizes = vec![random.pick(thresholds) + random.below(3) - 1];
        let count = random.below(3).max(usize::from(self == Scale::Tall));
        sizes.extend((0..count).map(|_| random.pick(others)));
        sizes.sort_unstable();
        sizes
    }

    /// In the units of [`work`](crate::work::work).
    pub fn most_work(self) -> f64 {
        match self {
            Scale::Small | Scale::Medium => 4e5,
            Scale::Large | Scale::Tall => 2.5e6,
            Scale::Grid => f64::INFINITY,
        }
    }
}
