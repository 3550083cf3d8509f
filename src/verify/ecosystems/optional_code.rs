//! Features and build tags that are off by default. Which of them can be turned on here is learned by building the base.

use serde::{Deserialize, Serialize};

use crate::domain::ids::digest;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::project::Suite;
use crate::verify::workspace::BUILD;

/// What building the base showed. It is kept with the build caches, so every side sees it.
#[derive(Default, Serialize, Deserialize)]
pub struct OptionsOnBase {
    /// These build together.
    pub working: Vec<String>,
    /// These need another compiler or library, or cannot be combined with the others.
    pub left_out: Vec<String>,
}

fn file_for(suite: &Suite) -> String {
    format!("{BUILD}/options-{}", digest(&suite.members))
}

impl OptionsOnBase {
    /// Finds as many of `names` as `builds` accepts together, and keeps the answer.
    pub fn learn(
        context: &mut RunContext<'_>,
        suite: &Suite,
        names: Vec<String>,
        builds: impl Fn(&mut RunContext<'_>, &[String]) -> Result<bool>,
    ) -> Result<Self> {
        let mut options = Self::default();
        if builds(context, &names)? {
            options.working = names;
        } else {
            for name in names {
                options.working.push(name);
                if !builds(context, &options.working)? {
                    options.left_out.extend(options.working.pop());
                }
            }
        }
        context.workspace().write(
            file_for(suite),
            serde_json::to_vec(&options).map_err(std::io::Error::from)?,
        )?;
        Ok(options)
    }

    /// With nothing on file, every option counts as new.
    pub fn recall(context: &RunContext<'_>, suite: &Suite) -> Result<Self> {
        if !context.workspace().has(file_for(suite)) {
            return Ok(Self::default());
        }
        Ok(
            serde_json::from_slice(&context.workspace().read(file_for(suite))?)
                .map_err(std::io::Error::from)?,
        )
    }

    pub fn is_new(&self, name: &String) -> bool {
        !self.working.contains(name) && !self.left_out.contains(name)
    }
}

pub fn left_out_note(names: &[String]) -> Option<String> {
    let list = crate::domain::text::some_of(names);
    (!names.is_empty()).then(|| format!("The code behind {list} could not be tested: it does not build here, or not with the rest."))
}
