//! The environment goes in; what started this process, and with how many ranks, comes out.

use crate::{Error, Result};

/// The families of libraries that can join a launcher's job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    OpenMpi,
    Mpich,
    Either,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Launcher {
    name: &'static str,
    variable: &'static str,
    ranks: usize,
    pub family: Family,
}

/// Slurm comes last, since under it an `mpirun` starts its own daemons with `srun`, and the ranks inherit that.
const KNOWN: [(&str, &str, Family); 3] = [
    ("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", Family::OpenMpi),
    ("MPICH's mpiexec or another PMI launcher", "PMI_SIZE", Family::Mpich),
    ("srun", "SLURM_STEP_NUM_TASKS", Family::Either),
];

impl Launcher {
    pub fn of_process() -> Option<Launcher> {
        Launcher::of(|variable| std::env::var(variable).ok())
    }

    fn of(environment: impl Fn(&str) -> Option<String>) -> Option<Launcher> {
        KNOWN.into_iter().find_map(|(name, variable, family)| {
            Some(Launcher { name, variable, ranks: environment(variable)?.trim().parse().ok()?, family })
        })
    }

    /// A library that does not know the launcher takes each process for a job of its own, and does not complain.
    pub fn check(&self, library: &str, ranks: usize) -> Result<()> {
        if ranks == self.ranks {
            return Ok(());
        }
        let Launcher { name, variable, ranks: started, family } = self;
        let slurm = if *family == Family::Either { ", or give srun --mpi=pmix or --mpi=pmi2" } else { "" };
        Err(Error(format!(
            "{name} started {started} ranks ({variable}), but {library} sees {ranks}, so it is another MPI's library; \
             name the launcher's own in ISOFOLD_MPI_LIBRARY{slurm}"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(pairs: &[(&str, &str)]) -> Option<Launcher> {
        Launcher::of(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn the_innermost_launcher_counts() {
        assert_eq!(of(&[("SLURM_NTASKS", "8")]), None);
        let nested = of(&[("SLURM_STEP_NUM_TASKS", "2"), ("OMPI_COMM_WORLD_SIZE", "8")]).unwrap();
        assert_eq!((nested.ranks, nested.family), (8, Family::OpenMpi));
        assert!(nested.check("libmpi.so.40", 8).is_ok());
        let refusal = of(&[("SLURM_STEP_NUM_TASKS", "4")]).unwrap().check("libmpi.so.12", 1).unwrap_err();
        assert!(
            refusal.0.starts_with("srun started 4 ranks (SLURM_STEP_NUM_TASKS), but libmpi.so.12 sees 1")
        );
    }
}
