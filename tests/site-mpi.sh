#!/bin/bash
# Builds mpiprof with the site-mpi feature for each of Debian's MPIs, as a site would for one that
# is not built in, and runs the known-answer tests on the facts that the build has read.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

unset PREBUILT_LIBMPIPROF
export CARGO_TARGET_DIR=$target/site-mpi
for mpi in mpich openmpi; do
    export MPICC=mpicc.$mpi
    # mpi-sys does not notice that MPICC has changed.
    rm -rf "$CARGO_TARGET_DIR"/debug/{.,preload/*}/.fingerprint/mpi-sys-*
    MPIPROF_TEST_MPIS=$mpi cargo test --locked --features site-mpi --test mpi -- site_mpi known_answers
done
