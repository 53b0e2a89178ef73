// Works, and then aborts if it is given an argument.
#[no_mangle]
#[inline(never)]
pub fn unit(step: &dyn Fn(u64) -> u64, i: u64) -> u64 {
    step(i)
}

fn main() {
    for i in 0..1000 {
        std::hint::black_box(unit(std::hint::black_box(&|x| x + 1), i));
    }
    if std::env::args().len() > 1 {
        std::process::abort();
    }
}
