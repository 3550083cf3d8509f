//! Muting a rule for a repository. Its findings then go below the floor, in every change.

use std::collections::BTreeSet;

use super::application::App;
use super::open_change::OpenChange;
use super::repository_scopes::repository_scopes;
use super::slots::{MUTED, muted_rules};
use crate::domain::rule::ToolRule;
use crate::error::{Error, Result};
use crate::store::Store;

fn set_muted(store: &Store, scopes: &[String], rule: &ToolRule, is_muted: bool) -> Result<()> {
    let name = rule.to_string().to_lowercase();
    store.transaction(|| {
        scopes.iter().try_for_each(|scope| {
            if is_muted {
                store.put(&MUTED, scope, &name, rule)
            } else {
                store.remove(&MUTED, scope, &name)
            }
        })
    })
}

/// Mutes or unmutes `rules` in the clone that Tribunal was started in. Returns the rules that are now muted there.
pub fn set_muted_here(app: &App, rules: &[ToolRule], is_muted: bool) -> Result<BTreeSet<ToolRule>> {
    let store = app.store()?;
    let scopes = repository_scopes(app, &store, &app.clone_here()?, None)?;
    for rule in rules {
        set_muted(&store, &scopes, rule, is_muted)?;
    }
    muted_rules(&store, &scopes)
}

/// Mutes `rule` in the change's repository, or unmutes it if it is muted. Returns whether it is now muted.
pub fn toggle_muted(open: &mut OpenChange, rule: &ToolRule) -> Result<bool> {
    let is_same = |other: &ToolRule| other.to_string().eq_ignore_ascii_case(&rule.to_string());
    if open.rules.muted.iter().any(is_same) {
        return Err(
            Error::input(format!("the settings mute {rule}")).hint("Take it out of `muted` there.")
        );
    }
    let is_muted = !muted_rules(&open.store, &open.repository_scopes)?
        .iter()
        .any(is_same);
    open.write(|open| {
        set_muted(&open.store, &open.repository_scopes, rule, is_muted)?;
        let finding_set = open.finding_set()?;
        super::import::note_undecided(open, &finding_set)
    })?;
    Ok(is_muted)
}
