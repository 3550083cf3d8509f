//! Choosing the seed that a side starts from, and installing and building it if there is none yet.

use super::{Executor, Prepared, TestedSide, locked, not_ready};
use crate::domain::ids::digest;
use crate::domain::text::clip;
use crate::error::Result;
use crate::verify::checkout::new_submodule_urls;
use crate::verify::context::InstallAccess;
use crate::verify::execute::seed::{ProjectFolder, Seed, SeedKind};
use crate::verify::file_tree::FileTree;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::workspace::{ENV, TREE};
use std::path::PathBuf;

const DIFF_LIMIT: usize = 200_000;

/// The seed that a side needs.
struct SeedPlan<'a> {
    kind: SeedKind,
    key: String,
    files: &'a FileTree,
    access: InstallAccess,
}

impl Executor<'_> {
    /// Finds or makes the seed that `side` starts from.
    pub(super) fn prepare(
        &self,
        folder: &ProjectFolder,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
    ) -> Result<Prepared> {
        let (trusted, own) = (&self.inputs.trusted, side.dependencies_of);
        let dependencies = project.dependencies(own)?;
        let new_urls = new_submodule_urls(own, trusted)?;
        let trusted_has_project = trusted.paths_in(project.root()).next().is_some();
        let has_trusted_dependencies = own.commit == trusted.commit
            || (trusted_has_project && dependencies == project.dependencies(trusted)?);
        let machine = self.machine_key(project);
        if has_trusted_dependencies && new_urls.is_empty() {
            let key = digest([&dependencies, &machine]);
            let plan = SeedPlan {
                kind: SeedKind::Trusted,
                key,
                files: trusted,
                access: InstallAccess::Trusted,
            };
            return self.update_seed(folder, project, suite, &plan);
        }

        let consent_key = digest([
            "consent",
            &self.repository,
            &dependencies,
            &new_urls.join("\n"),
        ]);
        if self.inputs.options.fetch {
            self.cache.put(&consent_key, &true)?;
        }
        let access = if self.inputs.also_trusted.contains(&own.commit) {
            InstallAccess::Trusted
        } else if self.cache.get(&consent_key) == Some(true) {
            InstallAccess::DownloadOnly
        } else {
            InstallAccess::Offline
        };
        let kind = if side.is_base {
            SeedKind::OwnBase
        } else {
            SeedKind::OwnHead
        };
        let key = digest([
            &dependencies,
            &machine,
            self.inputs.change_key.as_str(),
            &format!("{access:?}"),
        ]);
        let plan = SeedPlan {
            kind,
            key,
            files: own,
            access,
        };
        if access != InstallAccess::Offline {
            return self.update_seed(folder, project, suite, &plan);
        }
        if new_urls.is_empty()
            && let Ok(prepared) = self.update_seed(folder, project, suite, &plan)?
        {
            return Ok(Ok(prepared));
        }
        let reason = "its dependencies differ from the trusted base's, and were not fetched; read the difference, and then agree to it";
        let wants_fetch = Some(manifest_diff(project, trusted, own)?);
        Ok(Err(Box::new(Report {
            wants_fetch,
            ..Report::not_ready(reason)
        })))
    }

    fn update_seed(
        &self,
        folder: &ProjectFolder,
        project: &dyn Project,
        suite: &Suite,
        plan: &SeedPlan<'_>,
    ) -> Result<Prepared> {
        let build = self.suite_key(project, &suite.restricted_to([]));
        let installed = folder.seed(plan.kind).filter(|seed| seed.key == plan.key);
        // Tribunal's cache may have been emptied since, and a tool that is gone must not fail a change.
        let is_there = |path: &PathBuf| !path.starts_with(&self.host().cache) || path.exists();
        let installed = installed.filter(|seed| seed.toolchain.readable.iter().all(is_there));
        // A seed's commit can be collected once its branch is gone.
        let installed = installed.filter(|seed| plan.files.repo().has_commit(&seed.commit));
        if let Some(seed) = &installed
            && seed.commit == plan.files.commit
            && seed.built.contains(&build)
        {
            return Ok(Ok((plan.kind, seed.clone())));
        }
        if let Some((_, report)) = locked(&self.failed_installs)
            .iter()
            .find(|(key, _)| *key == plan.key)
        {
            return Ok(Err(Box::new(report.clone())));
        }
        match self.make_seed(folder, project, suite, plan, installed.as_ref())? {
            Ok(mut seed) => {
                if let Some(earlier) = installed.filter(|earlier| earlier.commit == seed.commit) {
                    seed.built = earlier.built;
                }
                seed.built.push(build);
                folder.save(plan.kind, &folder.slot(0)?, &seed)?;
                Ok(Ok((plan.kind, seed)))
            }
            Err(report) => {
                locked(&self.failed_installs).push((plan.key.clone(), Report::clone(&report)));
                Ok(Err(report))
            }
        }
    }

    /// Installs and builds in the first slot. `installed` is an earlier seed with the same dependencies.
    fn make_seed(
        &self,
        folder: &ProjectFolder,
        project: &dyn Project,
        suite: &Suite,
        plan: &SeedPlan<'_>,
        installed: Option<&Seed>,
    ) -> Result<Result<Seed, Box<Report>>> {
        let slot = folder.slot(0)?;
        if installed.is_some() {
            folder.restore(plan.kind, &slot)?;
        } else if folder.seed(SeedKind::Trusted).is_some() {
            // Most of a build cache outlasts a change of dependencies.
            folder.restore(SeedKind::Trusted, &slot)?;
            slot.workspace.remove(TREE)?;
            slot.workspace.remove(ENV)?;
        } else {
            slot.clear()?;
        }
        let side = TestedSide {
            label: "install",
            files: plan.files,
            dependencies_of: plan.files,
            is_base: true,
            attempt: 0,
            timeout_seconds: None,
        };
        let mut context = match self.enter(folder, &slot, side, installed, plan.access) {
            Ok(context) => context,
            Err(error) => return Ok(Err(Box::new(not_ready(error)?))),
        };
        let title = suite.title(project.root());
        if installed.is_none() {
            self.inputs
                .watch
                .stage(format!("installing what {title} needs"));
            if let Err(error) = project.install(&mut context) {
                return Ok(Err(Box::new(context.finish(not_ready(error)?))));
            }
        }
        let toolchain = context.toolchain.clone();
        // A change's own seed is used for that one commit, so building ahead would save nothing.
        if project.activate(&mut context)?.is_none() && plan.kind == SeedKind::Trusted {
            self.inputs
                .watch
                .stage(format!("building the base for {title}"));
            project.build_ahead(&mut context, &suite.restricted_to([]))?;
        }
        Ok(Ok(Seed {
            key: plan.key.clone(),
            commit: plan.files.commit.clone(),
            toolchain,
            built: Vec::new(),
        }))
    }
}

/// How the manifests of `side` differ from the trusted ones, for the maintainer to read before agreeing.
fn manifest_diff(project: &dyn Project, trusted: &FileTree, side: &FileTree) -> Result<String> {
    let mut diff = String::new();
    let changed = side.repo().files(&trusted.commit, &side.commit)?;
    for file in changed {
        if project.is_manifest(&file.path) || file.path == ".gitmodules" {
            diff += &file_diff(&file.path, trusted, side)?;
        }
    }
    Ok(clip(&diff, DIFF_LIMIT).into())
}

fn file_diff(path: &str, trusted: &FileTree, side: &FileTree) -> Result<String> {
    let (old, new) = (trusted.text(path)?, side.text(path)?);
    Ok(similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .context_radius(2)
        .header(path, path)
        .to_string())
}
