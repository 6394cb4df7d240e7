#!/bin/bash
# Builds mpiprof, profiles examples/demo.c with it, and shows the report's summary.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

need_mpi
cargo build --release --locked
rm -rf "$target/demo"
mkdir "$target/demo"
cd "$target/demo"

printf '\n$ mpiexec -np 2 mpiprof -mio ./demo\n'
profile_demo "$target/release/mpiprof" -mio
rm demo.dat
echo
sed '/^==> Instrumented function list/,$d' demo_mpiprof_stats.out
echo "The whole report: $PWD/demo_mpiprof_stats.out"
