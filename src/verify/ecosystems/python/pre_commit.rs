//! What `.pre-commit-config.yaml` says of one tool's hook.

use crate::domain::pattern::pattern;

/// The version of `tool` that the hook's repository is pinned at, and the hook's additional dependencies.
pub fn pre_commit_hook(settings: &str, tool: &str) -> (Option<String>, Vec<String>) {
    let names_tool = |entry: &&str| {
        entry
            .lines()
            .next()
            .is_some_and(|address| address.contains(tool))
    };
    let Some(entry) = settings.split("repo:").skip(1).find(names_tool) else {
        return (None, Vec::new());
    };
    // A frozen hook has a commit as its revision, and the version in a comment.
    let version = pattern!(r#"rev:(?: *["']?|.*frozen: *)v?(\d+(?:\.\d+)+)"#).captures(entry);
    let list = pattern!(r"additional_dependencies:\s*(?:\[((?:[^\[\]]|\[[^\]]*\])*)\]|((?:\s*- +[^\s:]+ *(?:#.*)?\n)+))").captures(entry);
    let list = list
        .and_then(|list| list.get(1).or(list.get(2)))
        .map_or("", |list| list.as_str());
    let requirements = pattern!(r"#.*|([A-Za-z][\w.-]*(?:\[[^\]]*\])?(?:,? *[<>=!~]=? *[\d.*]+)*)")
        .captures_iter(list);
    (
        version.map(|found| found[1].to_owned()),
        requirements
            .filter_map(|found| Some(found.get(1)?.as_str().to_owned()))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_gives_its_version_and_its_dependencies() {
        let settings = "repos:\n- repo: x/ruff-pre-commit\n  rev: 0a1b2c  # frozen: v0.6.1\n\
            - repo: x/mirrors-mypy\n  rev: 'v1.9.0'\n  hooks:\n  - id: mypy\n    additional_dependencies: [attrs>=23, 'a[b]']\n";
        assert_eq!(
            pre_commit_hook(settings, "ruff"),
            (Some("0.6.1".into()), vec![])
        );
        assert_eq!(
            pre_commit_hook(settings, "mypy"),
            (
                Some("1.9.0".into()),
                vec!["attrs>=23".into(), "a[b]".into()]
            )
        );
        assert_eq!(pre_commit_hook(settings, "pyright"), (None, vec![]));
    }
}
