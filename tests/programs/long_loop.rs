//! One long loop. With `--cfg checked` it gains a test, and rustc enters it in the middle. Its body
//! is on one line, so that the line's count says nothing of any one block.
#[inline(never)]
fn mix(x: u64) -> u64 {
    x.wrapping_mul(31) ^ 5
}

#[rustfmt::skip]
fn main() {
    let mut sum = 1;
    for i in 0..1_000_000 { sum = mix(sum ^ i); #[cfg(checked)] if sum == 77 { println!("77"); } }
    println!("{sum}");
}
