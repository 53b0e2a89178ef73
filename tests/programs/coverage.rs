// One function that runs and one that does not.
fn collatz(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

fn complain() {
    println!("too many arguments");
}

fn main() {
    if std::env::args().count() > 1 {
        complain();
    }
    println!("{}", collatz(27));
}
