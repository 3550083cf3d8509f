//! ruff, mypy and pyright, at the versions and with the arguments that the project uses.

use super::pre_commit::{self, PreCommitHook};
use crate::verify::linter::FileChoice;
use std::sync::Arc;

use super::detect::{PROJECT_FILES, folders_with_any};
use super::tool_environment::ToolEnvironment;
use crate::domain::path::{below, extension, file_name, folder_of, join};
use crate::domain::pattern::pattern;
use crate::domain::role::{FileRole, is_outside_product};
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::linter::{KeptOptions, Linter, LinterSettings, ProjectCommands, command_line};

const PYPROJECT: &str = "pyproject.toml";
/// What mypy's pre-commit hook passes, unless the project gives it arguments.
const HOOK_DEFAULTS: &str = "--ignore-missing-imports --scripts-are-modules";
const SETTINGS_FILES: [&str; 5] = [
    "ruff.toml",
    ".ruff.toml",
    "mypy.ini",
    ".mypy.ini",
    "pyrightconfig.json",
];

pub fn set_up_in(files: &FileTree) -> Result<Vec<Linter>> {
    let mut roots =
        &folders_with_any(files, &PROJECT_FILES) | &folders_with_any(files, &SETTINGS_FILES);
    roots.insert("");
    let mut linters: Vec<Linter> = Vec::new();
    for root in roots {
        if !files.paths_in(root).any(|path| is_python(path)) {
            continue;
        }
        let setup = ProjectSetup {
            files,
            root,
            commands: ProjectCommands::of(files, root)?,
            pyproject: files.toml(&join(root, PYPROJECT))?,
        };
        for linter in [setup.ruff(), setup.mypy()?, setup.pyright()]
            .into_iter()
            .flatten()
        {
            // ruff finds the settings of inner folders by itself.
            let is_covered = |outer: &Linter| {
                outer.name == "ruff"
                    && linter.name == "ruff"
                    && below(&outer.folder, root).is_some()
            };
            if !linters.iter().any(is_covered) {
                linters.push(linter);
            }
        }
    }
    Ok(linters)
}

fn is_python(path: &str) -> bool {
    matches!(extension(path), "py" | "pyi" | "ipynb")
}

struct ProjectSetup<'a> {
    files: &'a FileTree,
    root: &'a str,
    commands: ProjectCommands<'a>,
    pyproject: toml::Value,
}

impl ProjectSetup<'_> {
    fn section(&self, tool: &str) -> Option<&toml::Value> {
        self.pyproject.get("tool")?.get(tool)
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names
            .iter()
            .any(|name| self.files.has(&join(self.root, name)))
    }

    /// The commands at the repository's root do not say which inner project they are for.
    fn is_run(&self, program: &regex::Regex) -> bool {
        self.root.is_empty() && program.is_match(self.commands.text())
    }

    fn linter(&self, package: &'static str, command: String, settings: LinterSettings) -> Linter {
        let checks_types = package != "ruff";
        Linter {
            reads: is_python,
            reads_dependencies: checks_types,
            environment: Some(Arc::new(ToolEnvironment {
                package,
                root: self.root.into(),
                checks_types,
            })),
            settings,
            ..Linter::new(package, self.root, command)
        }
    }

    fn ruff(&self) -> Option<Linter> {
        let is_run = self.is_run(pattern!(
            r"(?m)\bruff (?:check\b|\.)|id: *ruff(?:-check)?\s*$|/ruff-action"
        ));
        if self.section("ruff").is_none() && !self.has_any(&SETTINGS_FILES[..2]) && !is_run {
            return None;
        }
        let kept = KeptOptions {
            takes_paths: true,
            switches: pattern!(r"^--preview$"),
            with_value: pattern!(
                r"^--(?:config|target-version|line-length|(?:extend-)?(?:select|ignore|exclude))$"
            ),
        };
        let own = self
            .commands
            .arguments_of(pattern!(r#"\bruff["', ]+check\b"#), &kept)
            .unwrap_or_default();
        let words = [
            "ruff",
            "check",
            "--no-fix",
            "--no-cache",
            "--output-format=json",
        ]
        .into_iter()
        .chain(own.iter().map(String::as_str));
        let settings = LinterSettings {
            names: Some(pattern!(r"^\.?ruff\.toml$")),
            sections: &[(PYPROJECT, "/tool/ruff")],
        };
        Some(self.linter("ruff", command_line(words), settings))
    }

    fn mypy(&self) -> Result<Option<Linter>> {
        let mut ini = String::new();
        for name in ["mypy.ini", ".mypy.ini", "setup.cfg"] {
            ini += &self.files.text(&join(self.root, name))?;
        }
        let ini_section = pattern!(r"(?ms)^\[mypy\](.*?)(?:^\[|\z)").captures(&ini);
        let is_run = self.is_run(pattern!(
            r"(?m)(?:run:|-m|run|^\t|^ {2,})\s*mypy +[-\w.]|id: *mypy\b"
        ));
        if self.section("mypy").is_none() && ini_section.is_none() && !is_run {
            return Ok(None);
        }
        let kept = KeptOptions {
            takes_paths: true,
            switches: pattern!(
                r"^--(?:strict|(?:strict|disallow|allow|warn|no-warn|no-implicit|check|ignore-missing|explicit|namespace|scripts)-[a-z-]+)$"
            ),
            with_value: pattern!(
                r"^(?:-p|--(?:package|config-file|python-version|exclude|follow-imports|(?:en|dis)able-error-code))$"
            ),
        };
        let mut own = self
            .commands
            .arguments_of(pattern!(r#"(?:^|[\s"'}/])mypy(?:[\s"']|$)"#), &kept)
            .unwrap_or_default();
        let has_target = self.commands.has_target(&own, &kept)
            || own
                .iter()
                .any(|word| matches!(word.as_str(), "-p" | "--package"));
        let settings_name_targets = ["files", "packages", "modules"].iter().any(|key| {
            self.section("mypy")
                .is_some_and(|mypy| mypy.get(key).is_some())
        }) || ini_section.is_some_and(|section| {
            pattern!(r"(?m)^(?:files|packages|modules) *[=:]").is_match(&section[1])
        });
        let mut takes_file: Option<FileChoice> = None;
        if !has_target && !settings_name_targets {
            let hook = PreCommitHook::of(&self.files.text(pre_commit::SETTINGS_FILE)?, "mypy")
                .filter(|_| self.root.is_empty());
            match hook {
                Some(hook) => {
                    let arguments = hook
                        .arguments
                        .as_ref()
                        .map_or(HOOK_DEFAULTS.into(), |words| words.join(" "));
                    let command = ProjectCommands::from_text(
                        self.files,
                        self.root,
                        &format!("mypy {arguments}"),
                    );
                    own = command
                        .arguments_of(pattern!("^mypy"), &kept)
                        .unwrap_or_default();
                    if hook.passes_files {
                        takes_file = Some(Arc::new(move |files, path| {
                            // mypy refuses a module beside its own stub.
                            let is_module = extension(path) == "pyi"
                                || (extension(path) == "py" && !files.has(&format!("{path}i")));
                            Ok(is_module && hook.takes(path))
                        }));
                    }
                }
                None => own.extend(self.source_folders()),
            }
        }
        // Text, since a version before 1.11 has no JSON.
        let words = [
            "mypy",
            "--no-pretty",
            "--no-color-output",
            "--show-column-numbers",
        ]
        .into_iter()
        .chain(own.iter().map(String::as_str));
        let settings = LinterSettings {
            names: Some(pattern!(r"^(?:\.?mypy\.ini|setup\.cfg)$")),
            sections: &[(PYPROJECT, "/tool/mypy")],
        };
        Ok(Some(Linter {
            has_cache: true,
            takes_file,
            ..self.linter("mypy", command_line(words), settings)
        }))
    }

    /// `src`, or else the packages at the project's root, or else everything.
    fn source_folders(&self) -> Vec<String> {
        if self
            .files
            .paths_in(&join(self.root, "src"))
            .any(|path| is_python(path))
        {
            return vec!["src".into()];
        }
        let packages = self.files.folders_with("__init__.py").filter(|folder| {
            !folder.is_empty()
                && folder_of(folder) == self.root
                && !is_outside_product(folder)
                && !FileRole::of(&join(folder, "x.py")).is_test()
        });
        let packages: Vec<String> = packages.map(|folder| file_name(folder).into()).collect();
        if packages.is_empty() {
            vec![".".into()]
        } else {
            packages
        }
    }

    fn pyright(&self) -> Option<Linter> {
        let is_run = self.is_run(pattern!(
            r"(?m)(?:run:|run|npx|^\t)\s*pyright(?: +[\w.]|\s*$)|id: *pyright\b|/pyright-action"
        ));
        if self.section("pyright").is_none() && !self.has_any(&["pyrightconfig.json"]) && !is_run {
            return None;
        }
        let kept = KeptOptions {
            takes_paths: true,
            switches: pattern!(r"^$"),
            with_value: pattern!(r"^(?:-p|--project|--pythonversion)$"),
        };
        let own = self
            .commands
            .arguments_of(pattern!(r#"(?:^|[\s"'}/])pyright(?:[\s"']|$)"#), &kept)
            .unwrap_or_default();
        let words = ["pyright", "--outputjson"]
            .into_iter()
            .chain(own.iter().map(String::as_str));
        let settings = LinterSettings {
            names: Some(pattern!(r"^pyrightconfig\.json$")),
            sections: &[(PYPROJECT, "/tool/pyright")],
        };
        Some(self.linter("pyright", command_line(words), settings))
    }
}
