//! Finding the test target of a repository's Makefile.

use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::project::TestScript;

/// In the order in which make looks for them.
const FILE_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const TEST_TARGETS: [&str; 3] = ["test", "check", "tests"];

/// The command that makes the test target, and that target's rule.
pub fn test_target(files: &FileTree) -> Result<Option<(String, TestScript)>> {
    let Some(file) = FILE_NAMES.into_iter().find(|name| files.has(name)) else {
        return Ok(None);
    };
    let makefile = files.text(file)?;
    for target in TEST_TARGETS {
        if let Some(rule) = rule_of(&makefile, target) {
            let script = TestScript {
                file: file.into(),
                text: rule.into(),
            };
            return Ok(Some((format!("make {target}"), script)));
        }
    }
    Ok(None)
}

/// A target's first rule, with its recipe.
fn rule_of<'a>(makefile: &'a str, target: &str) -> Option<&'a str> {
    let mut rules = pattern!(r"(?m)^([\w .-]+):(?:[^=\n].*)?$(?:\n\t.*)*").captures_iter(makefile);
    let rule = rules.find(|rule| rule[1].split(' ').any(|name| name == target))?;
    Some(rule.get_match().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_found_by_any_of_its_targets() {
        let makefile =
            "tests := a\n.PHONY: test\nall:\n\tcc a.c\ncheck test: all\n\t./a\n\t./b\nclean:\n";
        assert_eq!(
            rule_of(makefile, "test"),
            Some("check test: all\n\t./a\n\t./b")
        );
        assert_eq!(rule_of(makefile, "clean"), Some("clean:"));
        assert_eq!(rule_of(makefile, "tests"), None);
    }
}
