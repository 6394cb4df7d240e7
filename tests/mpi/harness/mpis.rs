//! The MPIs under test: where each is, and how it is driven.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Job, Program, source};
use crate::installed::{cache, installed};

/// `MPIPROF_TEST_MPIS` is `all` or a comma list of [names](Self::name). The default is Debian's two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::enum_variant_names, reason = "Open MPI is its name")]
pub enum Mpi {
    /// Debian's, which its LAMMPS, HDF5 and PnetCDF are built for.
    OpenMpi,
    /// Debian's.
    Mpich,
    OpenMpi5,
    Mpich5,
    /// The MPI-5 standard ABI, as MPICH 5 provides it. C only.
    Abi,
    Intel,
}

impl Mpi {
    const ALL: [Self; 6] = [Self::OpenMpi, Self::Mpich, Self::OpenMpi5, Self::Mpich5, Self::Abi, Self::Intel];
    const DEBIAN: [Self; 2] = [Self::OpenMpi, Self::Mpich];

    pub fn name(self) -> &'static str {
        ["openmpi", "mpich", "openmpi5", "mpich5", "abi", "intel"][self as usize]
    }

    pub fn chosen() -> Vec<Self> {
        let named = |name: &str| {
            Self::ALL.into_iter().find(|mpi| mpi.name() == name.trim()).unwrap_or_else(|| {
                panic!("MPIPROF_TEST_MPIS: {name:?} is none of all, {}", Self::ALL.map(Self::name).join(", "))
            })
        };
        match env::var("MPIPROF_TEST_MPIS").unwrap_or_default().as_str() {
            "" => Self::DEBIAN.to_vec(),
            "all" => Self::ALL.to_vec(),
            list => list.split(',').map(named).collect(),
        }
    }

    /// A job of two ranks of this source file in `tests/programs`.
    pub fn job(self, source: &str) -> Job {
        Job::new(self, Program::new(source).build(self))
    }

    /// A job of two ranks of this script in `tests/programs`.
    pub fn python_job(self, script: &str) -> Job {
        let job = Job::new(self, python()).args(["-B".into(), source(script)]);
        // The wheel's own search would find whichever MPI is the system's default.
        match self.prefix() {
            Some(prefix) => job.env("MPI4PY_LIBMPI", prefix.join("lib/libmpi.so")),
            None if self == Self::OpenMpi => job.env("MPI4PY_LIBMPI", "libmpi.so.40"),
            None => {
                job.env("MPI4PY_LIBMPI", "libmpi.so.12").env("LD_LIBRARY_PATH", cache().join("mpich-alias"))
            }
        }
    }

    /// Whether mpi4py's wheel has a module for it.
    pub fn has_mpi4py(self) -> bool {
        self != Self::Abi
    }

    pub fn is_open_mpi(self) -> bool {
        matches!(self, Self::OpenMpi | Self::OpenMpi5)
    }

    /// Persistent collectives, partitioned transfers and sessions.
    pub fn has_mpi_4(self) -> bool {
        self != Self::OpenMpi
    }

    /// conda-forge's MPICH reports no error for a send to a rank that does not exist.
    pub fn checks_arguments(self) -> bool {
        !matches!(self, Self::Mpich5 | Self::Abi)
    }

    pub fn has_large_counts(self) -> bool {
        !self.is_open_mpi()
    }

    pub fn has_fortran(self) -> bool {
        self != Self::Abi
    }

    /// Whether Debian's gfortran can read its `mpi` and `mpi_f08` modules.
    pub fn has_fortran_modules(self) -> bool {
        matches!(self, Self::OpenMpi | Self::Mpich | Self::OpenMpi5)
    }

    /// One of its commands, such as `mpiexec` or `mpicc`.
    pub fn tool(self, name: &str) -> PathBuf {
        installed(match self.prefix() {
            None => Path::new("/usr/bin").join(format!("{name}.{}", self.name())),
            Some(prefix) if self == Self::Abi && name != "mpiexec" => prefix.join(format!("bin/{name}_abi")),
            Some(prefix) => prefix.join("bin").join(name),
        })
    }

    /// That command, in the environment that this MPI needs.
    pub fn command(self, name: &str) -> Command {
        let mut command = Command::new(self.tool(name));
        command.envs(self.settings());
        if let Some(prefix) = self.prefix() {
            command.env("LD_LIBRARY_PATH", prefix.join("lib"));
            if self == Self::Intel {
                let path = format!("{}/bin:{}", prefix.display(), env::var("PATH").unwrap());
                command.env("I_MPI_ROOT", prefix).env("PATH", path);
            }
        }
        command
    }

    fn prefix(self) -> Option<PathBuf> {
        match self {
            Self::OpenMpi | Self::Mpich => None,
            Self::Abi => Self::Mpich5.prefix(),
            _ => Some(cache().join(self.name())),
        }
    }

    /// Shared memory only, which also spares each job the search for a network.
    fn settings(self) -> Vec<(&'static str, &'static str)> {
        match self {
            Self::OpenMpi | Self::OpenMpi5 => vec![
                ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
                ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
                ("OMPI_CC", "gcc"),
                ("OMPI_CXX", "g++"),
                ("OMPI_FC", "gfortran"),
                ("OMPI_MCA_pml", "ob1"),
                ("OMPI_MCA_btl", if self == Self::OpenMpi { "self,vader" } else { "self,sm" }),
                ("OMPI_MCA_osc", "^ucx"),
                ("OMPI_MCA_mpi_yield_when_idle", "1"),
            ],
            Self::Mpich | Self::Mpich5 | Self::Abi => {
                vec![
                    ("MPICH_CC", "gcc"),
                    ("MPICH_CXX", "g++"),
                    ("MPICH_FC", "gfortran"),
                    ("UCX_TLS", "self,sm"),
                ]
            }
            Self::Intel => vec![("I_MPI_FABRICS", "shm"), ("I_MPI_PIN", "0")],
        }
    }
}

/// Checks a claim on every chosen MPI, and names all those on which it fails.
pub fn on_each_mpi(claim: impl Fn(Mpi)) {
    on_each_mpi_that(|_| true, claim);
}

/// The same for a feature that only some MPIs have. If no chosen one has it, Debian's stand in.
pub fn on_each_mpi_that(has_feature: impl Fn(Mpi) -> bool, claim: impl Fn(Mpi)) {
    let fails = |&mpi: &Mpi| {
        println!("on {}:", mpi.name());
        catch_unwind(AssertUnwindSafe(|| claim(mpi))).is_err()
    };
    let mut mpis = Mpi::chosen();
    if !mpis.iter().any(|&mpi| has_feature(mpi)) {
        mpis = Mpi::DEBIAN.to_vec();
    }
    mpis.retain(|&mpi| has_feature(mpi));
    assert!(!mpis.is_empty(), "neither a chosen MPI nor one of Debian's has the feature");
    let failed: Vec<_> = mpis.into_iter().filter(fails).collect();
    assert!(failed.is_empty(), "failed on {failed:?}");
}

/// A Python that has mpi4py and NumPy.
fn python() -> PathBuf {
    installed(cache().join("python/bin/python"))
}
