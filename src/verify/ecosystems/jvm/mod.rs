//! Java and the other languages of the JVM, built by Maven or by Gradle.
//!
//! A *module* is a folder with its own sources and its own output. A project is one build, of one or more modules.

mod detect;
mod gradle;
mod java;
mod maven;
mod maven_settings;
mod project;
mod results;

pub use self::detect::BuildTool;
