//! The sieve of sieve.rr, with its recursion. Prints its value, then the seconds that the best run took.

use std::hint::black_box;
use std::time::Instant;

struct Sieve {
    /// Cell `100 + n` holds the last round in which `n` was struck out.
    marks: [i64; 1024],
    total: i64,
    round: i64,
    last: usize,
}

impl Sieve {
    fn strike(&mut self, candidate: usize, multiple: usize) {
        if multiple <= self.last {
            self.marks[multiple] = self.round;
            self.strike(candidate, multiple + candidate - 100);
        }
    }

    fn scan(&mut self, candidate: usize) {
        if candidate <= self.last {
            if self.marks[candidate] != self.round {
                self.total += 1;
                self.strike(candidate, 2 * candidate - 100);
            }
            self.scan(candidate + 1);
        }
    }

    fn rounds(&mut self, depth: u32) {
        if depth == 0 {
            self.round += 1;
            self.last = (self.round * 37 % 100 + 200) as usize;
            self.scan(102);
        } else {
            self.rounds(depth - 1);
            self.rounds(depth - 1);
        }
    }
}

fn primes(depth: u32) -> i64 {
    let mut sieve = Sieve { marks: [0; 1024], total: 0, round: 0, last: 0 };
    sieve.rounds(depth);
    sieve.total
}

fn main() {
    let time_one = |_| {
        let start = Instant::now();
        black_box(primes(black_box(14)));
        start.elapsed().as_secs_f64()
    };
    let best = (0..100).map(time_one).fold(f64::INFINITY, f64::min);
    println!("{} {best}", primes(14));
}
