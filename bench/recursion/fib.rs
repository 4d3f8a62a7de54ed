//! The recursion of fib.bagl. Prints its value, then the seconds that the best run took.

use std::hint::black_box;
use std::time::Instant;

#[inline(never)]
fn fibo(k: i64) -> i64 {
    if k < 2 { k } else { fibo(k - 2) + fibo(k - 1) }
}

fn main() {
    let time_one = |_| {
        let start = Instant::now();
        black_box(fibo(black_box(29)));
        start.elapsed().as_secs_f64()
    };
    let best = (0..300).map(time_one).fold(f64::INFINITY, f64::min);
    println!("{} {best}", fibo(29));
}
