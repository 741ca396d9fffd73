//! Finds where each trap begins: at its page nearest to the start, whichever worker cut it and where.

use foldhash::HashMap;

use super::{Finding, Referrer};
use crate::admission::get_trap_patterns;
use crate::link::{Problem, Reason, Trap};
use crate::store::Visit;

/// Each trap by its pattern, with the nearest of its pages so far.
pub(super) struct Entrances<'a>(HashMap<i64, (&'a Trap, Option<Page>)>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Page {
    depth: u32,
    url: String,
    from: Option<String>,
}

impl<'a> Entrances<'a> {
    pub fn new(traps: &'a [Trap]) -> Self {
        Self(traps.iter().map(|trap| (trap.pattern, (trap, None))).collect())
    }

    pub fn consider(&mut self, visit: Visit) {
        let patterns =
            if visit.outcome.opens() { get_trap_patterns(&visit.as_page()) } else { Vec::new() };
        let page = Page { depth: visit.depth, url: visit.url, from: visit.from };
        for pattern in patterns {
            if let Some((_, nearest)) = self.0.get_mut(&pattern)
                && nearest.as_ref().is_none_or(|nearest| page < *nearest)
            {
                *nearest = Some(page.clone());
            }
        }
    }

    pub fn findings(self) -> Vec<Finding> {
        let finding = |(trap, nearest): (&Trap, Option<Page>)| {
            let (url, from) =
                nearest.map_or((trap.cut_at.clone(), None), |page| (page.url, page.from));
            let referrers = Vec::from_iter(from.map(Referrer::unplaced));
            Finding { referrers, ..Finding::new(url, Problem::new(Reason::Trap, &trap.message)) }
        };
        let mut findings: Vec<_> = self.0.into_values().map(finding).collect();
        // Of two traps with one entrance, it is always the same that is reported.
        findings.sort_by(|a, b| a.problem.message.cmp(&b.problem.message));
        findings
    }
}
