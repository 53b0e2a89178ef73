// graphs ROUNDS: prints a random graph, parses it back, and finds shortest paths in it.
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt::Write;

type Graph<'a> = HashMap<&'a str, Vec<(&'a str, u64)>>;

fn random(state: &mut u64, limit: u64) -> u64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) % limit
}

fn describe(state: &mut u64) -> String {
    let mut text = String::new();
    for edge in 0..6000 {
        let (to, length) = (random(state, 1500), random(state, 99));
        writeln!(text, "town{} town{} {}", edge % 1500, to, length).unwrap();
    }
    text
}

fn parse(text: &str) -> Graph {
    let mut graph = Graph::new();
    for line in text.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        graph.entry(words[0]).or_default().push((words[1], words[2].parse().unwrap()));
    }
    graph
}

fn median_distance(graph: &Graph) -> u64 {
    let mut distances = BTreeMap::new();
    let mut queue = BinaryHeap::from(vec![Reverse((0, "town0"))]);
    while let Some(Reverse((distance, town))) = queue.pop() {
        if !distances.contains_key(town) {
            distances.insert(town, distance);
            queue.extend(graph[town].iter().map(|&(to, length)| Reverse((distance + length, to))));
        }
    }
    let mut sorted: Vec<u64> = distances.into_values().collect();
    sorted.sort();
    sorted[sorted.len() / 2]
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(10, |word| word.parse().unwrap());
    let mut state = 1;
    let sum: u64 = (0..rounds).map(|_| median_distance(&parse(&describe(&mut state)))).sum();
    println!("{}", sum);
}
