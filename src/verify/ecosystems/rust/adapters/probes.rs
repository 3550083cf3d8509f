// What the probes and mutants in a changed function call. It notes which test reaches each of them.
// Each function has a copy of its own, which must build in any edition and in a crate without `std`.

extern crate std;

use self::std::cell::RefCell;
use self::std::io::Write;
use self::std::vec::Vec;

const FOLDER: &str = "PROBES_FOLDER";

self::std::thread_local! {
    /// For each number that this thread has reached, whether that mutant is switched on. Each test has its own thread.
    static REACHED: RefCell<Vec<Option<bool>>> = const { RefCell::new(Vec::new()) };
}

/// Returns whether the mutant of that number is switched on.
pub(super) fn hit(number: usize) -> bool {
    let look_up = |reached: &RefCell<Vec<Option<bool>>>| {
        let mut reached = reached.borrow_mut();
        if reached.len() <= number {
            reached.resize(number + 1, None);
        }
        *reached[number].get_or_insert_with(|| first_hit(number))
    };
    REACHED.try_with(look_up).unwrap_or(false)
}

fn first_hit(number: usize) -> bool {
    let mutants = std::fs::read_to_string(std::format!("{}/mutants", FOLDER)).unwrap_or_default();
    if !mutants.is_empty() {
        return mutants.split(' ').any(|word| word.parse() == Ok(number));
    }
    let thread = std::thread::current();
    let test = thread.name().filter(|name| *name != "main").unwrap_or("");
    let path = std::format!("{}/hits-{}", FOLDER, std::process::id());
    let file = std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(path);
    let line = std::format!("{}\t\t{}\n", number, test);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .expect("the probes' folder can be written");
    false
}
