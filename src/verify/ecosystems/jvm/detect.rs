//! Finding Maven and Gradle projects, their modules, and their tests.

use std::collections::BTreeSet;

use crate::domain::path::{below, extension, file_name, folder_of, folders_above, join, stem};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::ecosystems::ownership::is_own_code;
use crate::verify::file_tree::FileTree;

const SOURCE_EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];
const GRADLE_BUILD_FILES: &[&str] = &[
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildTool {
    Maven,
    Gradle,
}

impl BuildTool {
    fn build_files(self) -> &'static [&'static str] {
        match self {
            Self::Maven => &["pom.xml"],
            Self::Gradle => GRADLE_BUILD_FILES,
        }
    }

    fn has_build_file(self, files: &FileTree, folder: &str) -> bool {
        let mut names = self.build_files().iter();
        names.any(|name| files.has(&join(folder, name)))
    }

    pub fn is_manifest(self, path: &str) -> bool {
        let name = file_name(path);
        let is_gradle_setting = name.ends_with(".gradle")
            || name.ends_with(".gradle.kts")
            || name.ends_with(".versions.toml")
            || matches!(
                name,
                "gradle.properties" | "gradle-wrapper.properties" | "gradle.lockfile"
            );
        match self {
            Self::Maven => name == "pom.xml" || file_name(folder_of(path)) == ".mvn",
            Self::Gradle => is_gradle_setting,
        }
    }

    /// The outermost folders that have this tool's build file, and tests below it.
    pub fn project_roots(self, files: &FileTree) -> Result<BTreeSet<String>> {
        let mut candidates = BTreeSet::new();
        for path in files.paths_in("").filter(|path| is_test_source(path)) {
            // A package can have any name, such as `example`, so only the module's path says whose code it is.
            if is_own_code(self.module_of(files, path)) {
                let builds =
                    folders_above(path).filter(|folder| self.has_build_file(files, folder));
                candidates.extend(builds.last());
            }
        }
        let mut roots = BTreeSet::new();
        for root in candidates {
            if self == Self::Maven || is_for_gradle(files, root)? {
                roots.insert(root.to_owned());
            }
        }
        Ok(roots)
    }

    /// The module that holds a source. A Gradle module needs no build file of its own.
    pub fn module_of<'a>(self, files: &FileTree, path: &'a str) -> &'a str {
        let is_module = |folder: &&str| {
            let is_above_sources = below(&join(folder, "src"), path).is_some();
            self.has_build_file(files, folder) || (self == Self::Gradle && is_above_sources)
        };
        folders_above(path).find(is_module).unwrap_or("")
    }
}

/// Maven runs a project that has both builds. An Android project needs an SDK, which the sandbox does not show.
fn is_for_gradle(files: &FileTree, root: &str) -> Result<bool> {
    if BuildTool::Maven.has_build_file(files, root) {
        return Ok(false);
    }
    for path in files.paths_in(root) {
        if BuildTool::Gradle.is_manifest(path) && is_own_code(path) {
            let android_plugin = pattern!(r"com\.android\.(?:application|library|tools\.build)");
            if android_plugin.is_match(&files.text(path)?) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

pub fn is_source(path: &str) -> bool {
    SOURCE_EXTENSIONS.contains(&extension(path))
}

fn is_test_source(path: &str) -> bool {
    is_source(path) && pattern!(r"(?:^|/)src/test/").is_match(path) && !path.contains("/resources/")
}

/// Whether `path` is a class of tests, by the names that Maven runs.
pub fn is_test_class(path: &str) -> bool {
    is_test_source(path) && pattern!(r"^Test|(?:Tests?|TestCase)$").is_match(stem(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_class_has_a_test_name_in_a_test_folder() {
        let cases = [
            ("src/test/java/a/CalcTest.java", true),
            ("core/src/test/kotlin/TestCalc.kt", true),
            ("src/test/java/a/Helper.java", false),
            ("src/test/resources/InputTest.java", false),
            ("src/main/java/a/SelfTest.java", false),
        ];
        for (path, expected) in cases {
            assert_eq!(is_test_class(path), expected, "{path}");
        }
    }
}
