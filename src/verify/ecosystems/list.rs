//! Every ecosystem that Tribunal detects by itself.

use super::{cmake, go, jvm, node, python, ruby, rust};
use crate::verify::ecosystem::Ecosystem;

pub static ALL: &[&dyn Ecosystem] = &[
    &rust::Rust,
    &python::Python,
    &go::Go,
    &node::Node,
    &cmake::CMake,
    &ruby::Ruby,
    &jvm::BuildTool::Maven,
    &jvm::BuildTool::Gradle,
];
