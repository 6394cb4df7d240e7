//! Figures derived from a profile. Pure functions: no MPI, no files, no layout.
#![forbid(unsafe_code)]
