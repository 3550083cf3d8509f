//! C and C++ with CMake: a build outside the checkout, and then ctest.

mod built_files;
mod install;
mod project;
mod run;
mod scripts;

pub use self::project::CMake;
