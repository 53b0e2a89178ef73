// Forks three children, which end as the argument says: by `exit`, `_exit` or `abort`.
use std::os::unix::process::CommandExt;

extern "C" {
    fn getuid() -> u32;
    fn fork() -> i32;
    fn wait(status: *mut i32) -> i32;
    fn _exit(status: i32) -> !;
}

fn leave(how: &str) -> ! {
    match how {
        "exit" => std::process::exit(0),
        "_exit" => unsafe { _exit(0) },
        _ => std::process::abort(),
    }
}

fn spawn(how: &str) {
    for round in 0..3 {
        if unsafe { fork() } == 0 {
            if round > 5 {
                println!("late"); // never
            }
            leave(how); // ran
        }
        unsafe { wait(std::ptr::null_mut()) }; // ran
    }
    println!("spawned"); // ran
}

// Asking for a user makes the standard library fork, and not call posix_spawn.
fn run() -> bool {
    let mut command = std::process::Command::new("/bin/true");
    command.uid(unsafe { getuid() }).status().unwrap().success()
}

fn run_helpers() {
    for round in 0..3 {
        if round < 5 {
            if !run() {
                println!("failed"); // never
            }
        } else {
            println!("late"); // never
        }
    }
}

fn main() {
    let how = std::env::args().nth(1).unwrap();
    spawn(&how); // ran
    run_helpers(); // ran
    println!("done"); // ran
}
