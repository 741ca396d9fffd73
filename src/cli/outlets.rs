//! Where an audit's report goes, and in which formats.

use anyhow::Result;
use webtraverser::Report;
use webtraverser::report::{AuditFormat, write_audit};

use super::options::Presentation;
use super::output::Destination;

#[derive(Clone)]
pub struct Outlets(Vec<Outlet>);

#[derive(Clone)]
pub struct Outlet {
    pub destination: Destination,
    format: AuditFormat,
}

impl Outlet {
    /// Whether a person gets the report's text at once.
    pub fn is_read_here(&self) -> bool {
        matches!(self.format, AuditFormat::Text | AuditFormat::FullText)
            && !self.destination.is_file()
    }
}

impl Outlets {
    pub fn of(options: &Presentation) -> Result<Self> {
        let with_format = |destination: Destination| {
            let format = match destination.audit_format()? {
                AuditFormat::Text if options.verbosity.verbose => AuditFormat::FullText,
                format => format,
            };
            Ok(Outlet { destination, format })
        };
        let mut outlets =
            Destination::all(options)?.into_iter().map(with_format).collect::<Result<Vec<_>>>()?;
        // The files do not wait for whoever reads a pipe.
        outlets.sort_by_key(|outlet| !outlet.destination.is_file());
        Ok(Self(outlets))
    }

    /// A file, if any is one.
    pub fn first(&self) -> &Destination {
        &self.0[0].destination
    }

    pub fn is_read_here(&self) -> bool {
        self.0.iter().any(Outlet::is_read_here)
    }

    pub fn filtered(&self, keep: impl Fn(&Outlet) -> bool) -> Self {
        Self(self.0.iter().filter(|outlet| keep(outlet)).cloned().collect())
    }

    /// One that fails does not cost the others theirs.
    pub fn write(&self, report: &Report) -> Result<()> {
        let write = |Outlet { destination, format }: &Outlet| {
            destination.write_all(|out| write_audit(out, report, *format))
        };
        self.0.iter().map(write).fold(Ok(()), Result::and)
    }
}
