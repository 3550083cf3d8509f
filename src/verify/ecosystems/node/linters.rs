//! ESLint, Biome and tsc, from the packages that the project installs.

use super::run::run_lifecycle_scripts;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::package::{MANIFEST, Package, is_js_source};
use crate::domain::path::{below, extension, join};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::linter::{KeptOptions, Linter, LinterSettings, ProjectCommands, command_line};
use crate::verify::project::Project;

const TSCONFIG: &str = "tsconfig.json";

/// `project_at` gives the project that is installed in a folder.
pub fn set_up_in(
    files: &FileTree,
    project_at: impl Fn(&str) -> Result<Arc<dyn Project>>,
) -> Result<Vec<Linter>> {
    let mut packages = Package::all_in(files, "")?;
    packages.sort_by_key(|package| package.folder.len());
    let mut linters: Vec<Linter> = Vec::new();
    for package in &packages {
        let root = package.install_root(files)?;
        let setup = PackageSetup {
            files,
            package,
            root: Package::read(files, &root)?,
            scripts: ProjectCommands::from_text(files, &package.folder, &package.all_scripts()),
        };
        for mut linter in setup
            .eslint()?
            .into_iter()
            .chain(setup.biome())
            .chain(setup.tsc(&packages)?)
        {
            // A linter at a workspace's root reads the members too.
            let is_covered = |outer: &Linter| {
                outer.name == linter.name && outer.folder == root && outer.folder != package.folder
            };
            if linters.iter().any(is_covered) {
                continue;
            }
            if package.folder != root {
                linter.command = format!(r#"PATH="node_modules/.bin:$PATH" {}"#, linter.command);
            }
            if linter.reads_dependencies {
                linter.prepare = |context, root| {
                    run_lifecycle_scripts(context, &Package::read(context.files(), root)?)
                };
            }
            linter.environment = Some(project_at(&root)?);
            linters.push(linter);
        }
    }
    Ok(linters)
}

struct PackageSetup<'a> {
    files: &'a FileTree,
    package: &'a Package,
    /// The package in whose folder it is installed.
    root: Package,
    scripts: ProjectCommands<'a>,
}

impl PackageSetup<'_> {
    fn has_settings_file(&self, names: &regex::Regex) -> bool {
        let folder = &self.package.folder;
        self.files.paths_in(folder).any(|path| {
            below(folder, path).is_some_and(|name| !name.contains('/') && names.is_match(name))
        })
    }

    fn depends_on(&self, name: &str) -> bool {
        [self.package, &self.root]
            .iter()
            .any(|package| package.dependency_names().contains(name))
    }

    /// The script's own arguments, and `.` if those name no file.
    fn arguments(&self, program: &regex::Regex, kept: &KeptOptions) -> Vec<String> {
        let mut arguments = self.scripts.arguments_of(program, kept).unwrap_or_default();
        if !self.scripts.has_target(&arguments, kept) {
            arguments.push(".".into());
        }
        arguments
    }

    fn eslint(&self) -> Result<Option<Linter>> {
        let folder = &self.package.folder;
        let has_settings = self.has_settings_file(pattern!(r"^(?:eslint\.config\.|\.eslintrc)"))
            || !self.files.json(&join(folder, MANIFEST))?["eslintConfig"].is_null();
        let program = pattern!(r"(?:^|[\s/])eslint(?:\s|$)");
        let is_used =
            program.is_match(self.scripts.text()) || (has_settings && self.depends_on("eslint"));
        if !is_used {
            return Ok(None);
        }
        let kept = KeptOptions {
            takes_paths: true,
            switches: pattern!(
                r"^--(?:report-unused-disable-directives|no-eslintrc|no-ignore|quiet)$"
            ),
            with_value: pattern!(
                r"^(?:-c|--(?:config|ext|ignore-path|ignore-pattern|rulesdir|flag))$"
            ),
        };
        let arguments = command_line(self.arguments(program, &kept));
        Ok(Some(Linter {
            reads: |path| {
                is_js_source(path)
                    || matches!(
                        extension(path),
                        "json" | "md" | "astro" | "yml" | "yaml" | "css"
                    )
            },
            settings: LinterSettings {
                names: Some(pattern!(
                    r"^(?:eslint\.config\.|\.eslintrc|\.eslintignore$|eslint-suppressions\.json$)"
                )),
                sections: &[(MANIFEST, "/eslintConfig"), (MANIFEST, "/eslintIgnore")],
            },
            ..Linter::new(
                "eslint",
                folder,
                format!("eslint --format=json --no-error-on-unmatched-pattern {arguments}"),
            )
        }))
    }

    fn biome(&self) -> Option<Linter> {
        let names = pattern!(r"^\.?biome\.jsonc?$");
        if !self.has_settings_file(names) {
            return None;
        }
        let nothing = pattern!(r"^$");
        let kept = KeptOptions {
            takes_paths: true,
            switches: nothing,
            with_value: nothing,
        };
        let arguments =
            command_line(self.arguments(pattern!(r"\bbiome (?:lint|check|ci)\b"), &kept));
        // This reporter is the one that every version since 1.8 has.
        let command = format!(
            "biome lint --reporter=github --max-diagnostics=65535 --no-errors-on-unmatched {arguments}"
        );
        Some(Linter {
            reads: |path| {
                is_js_source(path)
                    || matches!(
                        extension(path),
                        "json" | "jsonc" | "css" | "astro" | "graphql"
                    )
            },
            reads_dependencies: false,
            settings: LinterSettings {
                names: Some(names),
                sections: &[],
            },
            ..Linter::new("biome", &self.package.folder, command)
        })
    }

    fn tsc(&self, packages: &[Package]) -> Result<Vec<Linter>> {
        let folder = &self.package.folder;
        let program = pattern!(r"(?:^|\s)(?:vue-)?tsc(?:\s|$)");
        let has_settings = |package: &Package| self.files.has(&join(&package.folder, TSCONFIG));
        let is_in_scripts = program.is_match(self.scripts.text());
        // The file at a workspace's root is often only there for the members to extend.
        let leaves_it_to_members = self.package.is_workspace_root(self.files)
            && !is_in_scripts
            && packages
                .iter()
                .any(|other| other.folder != *folder && has_settings(other));
        if !has_settings(self.package) || !self.depends_on("typescript") || leaves_it_to_members {
            return Ok(Vec::new());
        }
        let name = if self.scripts.text().contains("vue-tsc") {
            "vue-tsc"
        } else {
            "tsc"
        };

        let used = packages.iter().filter(|other| {
            other
                .name()
                .is_some_and(|name| self.package.dependency_names().contains(name))
        });
        let reach: Vec<String> = used
            .map(|other| other.folder.clone())
            .chain([folder.clone()])
            .collect();
        let mut linters = Vec::new();
        for (project, switches) in self.typescript_projects(program) {
            // Only a build follows references. What it writes stays in the sandbox.
            let has_references = pattern!(r#""references"\s*:\s*\[\s*\{"#)
                .is_match(&self.files.text(&join(folder, &project))?);
            let mut words = if has_references {
                vec![name, "--build", &project, "--force"]
            } else {
                vec![name, "--noEmit", "--project", &project]
            };
            if !has_references {
                words.extend(switches.iter().map(String::as_str));
            }
            words.extend(["--pretty", "false"]);
            linters.push(Linter {
                variant: (project != TSCONFIG).then(|| project.clone()),
                reads: |path| is_js_source(path) || extension(path) == "json",
                reach: reach.clone(),
                settings: LinterSettings {
                    names: Some(pattern!(r"^tsconfig[\w.-]*\.json$")),
                    sections: &[],
                },
                complete_exits: Some(&[0, 1, 2]),
                ..Linter::new("tsc", folder, command_line(words))
            });
        }
        Ok(linters)
    }

    /// Each settings file that the scripts give to tsc, with their switches. One that is only for a build is left out.
    fn typescript_projects(&self, program: &regex::Regex) -> BTreeMap<String, Vec<String>> {
        let kept = KeptOptions {
            takes_paths: false,
            switches: pattern!(r"(?i)^--(?:strict\w*|skipLibCheck|checkJs|allowJs)$"),
            with_value: pattern!(r"^(?:-p|--project)$"),
        };
        let mut projects = BTreeMap::new();
        for arguments in self.scripts.all_arguments_of(program, &kept) {
            let (switches, others): (Vec<String>, Vec<String>) = arguments
                .into_iter()
                .partition(|word| kept.switches.is_match(word));
            let named = others.get(1).map_or("", String::as_str);
            let project = join(
                named,
                if extension(named) == "json" {
                    ""
                } else {
                    TSCONFIG
                },
            );
            if self.files.has(&join(&self.package.folder, &project))
                && !pattern!(r"build|cjs|esm").is_match(&project)
            {
                projects.insert(project, switches);
            }
        }
        if projects.is_empty() {
            projects.insert(TSCONFIG.into(), Vec::new());
        }
        projects
    }
}
