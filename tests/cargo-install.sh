#!/bin/bash
# Installs the last commit in each of cargo's three ways, removes the sources and the build folder,
# and has each executable profile the demo.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

need_mpi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PREBUILT_LIBMPIPROF
# The three share one build folder, so that the dependencies are compiled once.
export CARGO_TARGET_DIR=$scratch/work/target

git clone --quiet . "$scratch/work/clone"
cd "$scratch/work/clone"
cargo package --quiet --locked --no-verify
mkdir ../crate
tar -C ../crate --strip-components 1 -xzf "$CARGO_TARGET_DIR"/package/mpiprof-*.crate

install_as() {
    echo "cargo install ${*:2}"
    # No way may profit from the library that an earlier one built.
    rm -rf "$CARGO_TARGET_DIR"/release/{build,.fingerprint}/mpiprof-* \
        "$CARGO_TARGET_DIR"/release/preload/*/preload/{libmpiprof.so,{build,.fingerprint}/mpiprof-*}
    PATH=$PATH:$scratch/$1/bin cargo install --quiet --locked --root "$scratch/$1" "${@:2}"
}
install_as crate --path ../crate
install_as path --path .
install_as git --git "file://$PWD" mpiprof

cd "$scratch"
rm -rf work
for way in crate path git; do
    try_installed "$scratch/$way/bin/mpiprof"
    echo "Installed from $way: it works"
done
