//! The maintainer's record: how decided findings ended, across changes.

use rusqlite::params;

use super::connection::Store;
use crate::domain::claim::Origin;
use crate::domain::confidence::Tally;
use crate::domain::finding::Finding;
use crate::domain::ids::{ChangeKey, FindingId};
use crate::error::Result;

/// The decisions on all findings that have the same source, rule, confidence and place against the floor.
pub struct DecisionTally {
    pub source: String,
    pub rule: Option<String>,
    /// The stated confidence, in tenths, rounded down.
    pub tenth: Option<u8>,
    pub below_floor: bool,
    pub tally: Tally,
}

impl Store {
    /// Replaces what the record says of `id`. `finding` is `None` if `id` no longer names a finding.
    pub fn set_outcome(
        &self,
        change: &ChangeKey,
        id: &FindingId,
        finding: Option<&Finding>,
    ) -> Result<()> {
        let mut delete = self
            .db
            .prepare_cached("DELETE FROM outcomes WHERE change = ? AND finding = ?")?;
        delete.execute([change.as_str(), id.as_str()])?;
        let Some(finding) = finding.filter(|finding| finding.state.is_decided()) else {
            return Ok(());
        };
        let mut insert = self
            .db
            .prepare_cached("INSERT OR IGNORE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        for raw_finding in finding.raw_findings() {
            if raw_finding.origin == Origin::Maintainer {
                continue;
            }
            insert.execute(params![
                change.as_str(),
                id.as_str(),
                raw_finding.source,
                raw_finding.rule,
                raw_finding.confidence,
                finding.was_set_aside,
                finding.state.was_agreed()
            ])?;
        }
        Ok(())
    }

    pub fn outcomes(&self) -> Result<Vec<DecisionTally>> {
        // The 1e-9 keeps a rounding error from moving a confidence into the tenth below. 1.0 joins the top tenth.
        let mut select = self.db.prepare_cached(
            "SELECT source, rule, min(cast(confidence * 10 + 1e-9 AS INTEGER), 9), below_floor, sum(confirmed), count(*)
            FROM outcomes GROUP BY 1, 2, 3, 4",
        )?;
        let rows = select.query_map([], |row| {
            let tally = Tally {
                confirmed: row.get::<_, u32>(4)? as usize,
                decided: row.get::<_, u32>(5)? as usize,
            };
            Ok(DecisionTally {
                source: row.get(0)?,
                rule: row.get(1)?,
                tenth: row.get(2)?,
                below_floor: row.get(3)?,
                tally,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
