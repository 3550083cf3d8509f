//! The packages that a lock file lists.

use serde_json::Value;

use crate::domain::packages::LockedPackage;
use crate::domain::path::file_name;
use crate::domain::pattern::pattern;

/// `None` for a kind of lock file that is not read, and for one that does not parse.
pub fn locked_packages(path: &str, text: &str) -> Option<Vec<LockedPackage>> {
    if text.trim().is_empty() {
        return Some(Vec::new());
    }
    let packages = match file_name(path) {
        "Cargo.lock" | "uv.lock" | "poetry.lock" | "pdm.lock" => in_toml(text)?,
        "package-lock.json" | "npm-shrinkwrap.json" => in_npm_lock(text)?,
        "yarn.lock" => in_yarn_lock(text),
        "pnpm-lock.yaml" => in_pnpm_lock(text),
        _ => return None,
    };
    (!packages.is_empty()).then_some(packages)
}

fn in_toml(text: &str) -> Option<Vec<LockedPackage>> {
    let lock: toml::Table = text.parse().ok()?;
    let package = |entry: &toml::Value| {
        let text_of = |key: &str| entry.get(key).and_then(toml::Value::as_str);
        let source = match entry.get("source") {
            Some(toml::Value::Table(table)) => ["url", "git", "registry", "path", "directory"]
                .iter()
                .find_map(|key| table.get(*key)?.as_str()),
            _ => text_of("source"),
        };
        Some(LockedPackage {
            name: text_of("name")?.into(),
            version: text_of("version").unwrap_or("").into(),
            source: source.unwrap_or("").trim_start_matches("registry+").into(),
            checksum: text_of("checksum").unwrap_or("").into(),
        })
    };
    lock.get("package")?
        .as_array()?
        .iter()
        .map(package)
        .collect()
}

fn in_npm_lock(text: &str) -> Option<Vec<LockedPackage>> {
    let lock: Value = serde_json::from_str(text).ok()?;
    let mut packages = Vec::new();
    for (folder, entry) in lock["packages"].as_object()? {
        // The other entries are the project's own packages.
        let Some((_, name)) = folder.rsplit_once("node_modules/") else {
            continue;
        };
        let text_of = |key: &str| entry[key].as_str().unwrap_or("");
        packages.push(from_npm(
            name,
            text_of("version"),
            text_of("resolved"),
            text_of("integrity"),
        ));
    }
    Some(packages)
}

/// A registry keeps a package at `REGISTRY/NAME/-/NAME-VERSION.tgz`. Any other address is a source of its own.
fn from_npm(name: &str, version: &str, address: &str, checksum: &str) -> LockedPackage {
    let base_name = name.rsplit('/').next().unwrap_or(name);
    let usual_ending = format!("/{name}/-/{base_name}-{version}.tgz");
    let registry = address
        .split('#')
        .next()
        .and_then(|address| address.strip_suffix(&usual_ending));
    LockedPackage {
        name: name.into(),
        version: version.into(),
        source: registry.unwrap_or(address).into(),
        checksum: checksum.into(),
    }
}

/// Each line that is indented by `indent` spaces, without its quotes and colon, with the deeper lines that follow it.
fn entries(text: &str, indent: usize) -> Vec<(&str, Vec<&str>)> {
    let mut entries: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let content = line.trim_start();
        if line.len() - content.len() == indent {
            entries.push((content.trim_matches([':', '"', '\'', '\r']), Vec::new()));
        } else if let Some((_, lines)) = entries.last_mut() {
            lines.push(line);
        }
    }
    entries
}

/// The value of `key` among an entry's lines, whether it has a line of its own or is inside braces.
fn field<'a>(lines: &[&'a str], key: &str) -> Option<&'a str> {
    let pair = pattern!(r#"(?:^ {2,4}|[{,] ?)(\w+):? "?([^\s",{}]+)"#);
    let mut pairs = lines
        .iter()
        .flat_map(|line| pair.captures_iter(line))
        .map(|found| found.extract().1);
    pairs.find(|[name, _]| *name == key).map(|[_, value]| value)
}

/// Splits `@scope/name@rest` at the sign that follows the name.
fn name_and_rest(text: &str) -> Option<(&str, &str)> {
    let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&text[..at], &text[at + 1..]))
}

fn in_yarn_lock(text: &str) -> Vec<LockedPackage> {
    let package = |(heading, lines): (&str, Vec<&str>)| {
        let (name, _) = name_and_rest(heading)?;
        let version = field(&lines, "version")?;
        // Newer versions of Yarn write `name@npm:1.2.3` for a package from the registry.
        let resolution = field(&lines, "resolution")
            .filter(|resolution| *resolution != format!("{name}@npm:{version}"));
        let address = field(&lines, "resolved").or(resolution).unwrap_or("");
        Some(from_npm(
            name,
            version,
            address,
            field(&lines, "integrity").unwrap_or(""),
        ))
    };
    entries(text, 0).into_iter().filter_map(package).collect()
}

fn in_pnpm_lock(text: &str) -> Vec<LockedPackage> {
    let mut packages = Vec::new();
    for (_, section) in entries(text, 0)
        .into_iter()
        .filter(|(name, _)| *name == "packages")
    {
        let section = section.join("\n");
        for (heading, lines) in entries(&section, 2) {
            // `name@1.2.3`, `/name@1.2.3(peer@1)` or, in the oldest form, `/name/1.2.3_peer@1`.
            let Some(found) = pattern!(r"^/?((?:@[^/]+/)?[^/@]+)[@/]([^(_]+)").captures(heading)
            else {
                continue;
            };
            let address = field(&lines, "tarball")
                .or(field(&lines, "repo"))
                .unwrap_or("");
            let version = field(&lines, "version").unwrap_or(&found[2]);
            packages.push(from_npm(
                &found[1],
                version,
                address,
                field(&lines, "integrity").unwrap_or(""),
            ));
        }
    }
    packages
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summaries(path: &str, text: &str) -> Vec<String> {
        let packages = locked_packages(path, text).unwrap().into_iter();
        packages
            .map(|package| {
                format!(
                    "{} {} {} {}",
                    package.name, package.version, package.source, package.checksum
                )
            })
            .collect()
    }

    #[test]
    fn each_format_gives_names_versions_sources_and_checksums() {
        let cases = [
            (
                "Cargo.lock",
                "[[package]]\nname = 'a'\nversion = '1.0.0'\nsource = 'registry+https://r.example'\nchecksum = 'c'\n",
                "a 1.0.0 https://r.example c",
            ),
            (
                "api/uv.lock",
                "[[package]]\nname = 'a'\nversion = '1'\nsource = { git = 'https://g.example/a' }\n",
                "a 1 https://g.example/a ",
            ),
            (
                "package-lock.json",
                r#"{"packages": {"": {}, "node_modules/b/node_modules/@s/a": {"version": "1.0.0", "resolved": "https://r.example/@s/a/-/a-1.0.0.tgz", "integrity": "c"}}}"#,
                "@s/a 1.0.0 https://r.example c",
            ),
            (
                "yarn.lock",
                "# v1\r\n\r\n\"@s/a@^1\", \"@s/a@^1.0\":\r\n  version \"1.0.0\"\r\n  resolved \"https://r.example/@s/a/-/a-1.0.0.tgz#9\"\r\n  integrity c\r\n",
                "@s/a 1.0.0 https://r.example c",
            ),
            (
                "yarn.lock",
                "__metadata:\n  version: 8\n\n\"a@npm:^1\":\n  version: 1.0.0\n  resolution: \"a@npm:1.0.0\"\n",
                "a 1.0.0  ",
            ),
            (
                "pnpm-lock.yaml",
                "packages:\n\n  '@s/a@1.0.0':\n    resolution: {integrity: c}\n\nsnapshots:\n\n  b@1: {}\n",
                "@s/a 1.0.0  c",
            ),
            (
                "pnpm-lock.yaml",
                "packages:\n  /a_b/1.0.0_c@2:\n    resolution: {tarball: https://x.example/a.tgz}\n",
                "a_b 1.0.0 https://x.example/a.tgz ",
            ),
        ];
        for (path, text, expected) in cases {
            assert_eq!(summaries(path, text), [expected], "{text}");
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_is_not_taken_for_an_empty_one() {
        for path in [
            "Cargo.lock",
            "package-lock.json",
            "yarn.lock",
            "pnpm-lock.yaml",
            "go.sum",
        ] {
            assert!(locked_packages(path, "<<<<<<< ours\n").is_none(), "{path}");
        }
    }
}
