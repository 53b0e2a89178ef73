//! Counts generated tokens by class, for ROUNDS rounds: matches, trait objects and unwinding.
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Digit,
    Vowel,
    Letter,
    Space,
    Sign(char),
}

fn classify(c: char) -> Class {
    match c {
        '0'..='9' => Class::Digit,
        'a' | 'e' | 'i' | 'o' | 'u' => Class::Vowel,
        'a'..='z' => Class::Letter,
        ' ' => Class::Space,
        _ => Class::Sign(c),
    }
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(1000, |text| text.parse().unwrap());
    let spellings: [Box<dyn Fn(u64) -> String>; 3] = [
        Box::new(|n| format!("{n:x}")),
        Box::new(|n| format!("{:+.2}", n as f64 / 7.0)),
        Box::new(|n| format!("{:?}", Some(n % 1000))),
    ];
    let mut counts = BTreeMap::new();
    for round in 0..rounds {
        let token = spellings[round as usize % 3](round.wrapping_mul(2654435761) >> 8);
        for c in token.chars() {
            *counts.entry(classify(c)).or_insert(0u64) += 1;
        }
    }
    println!("{counts:?}");
}
