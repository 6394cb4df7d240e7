#!/bin/bash
# Makes a tarball and a wheel in dist/ that run on old systems, and tries each outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

# The oldest that Rust's standard library runs on. Zig links against it on any newer system.
glibc=2.17

need_mpi
need_python_tools dist 'maturin==1.*' 'ziglang==0.15.*'
triple=$(rustc --print host-tuple)
rm -rf dist
maturin build --release --locked --strip --zig --target "$triple" --compatibility "manylinux_${glibc/./_}" --out dist

built=$target/$triple/release/mpiprof
name=$("$built" -version | tr ' ' -)-$(uname -m)-linux
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tree=$scratch/staged/$name

install -D "$built" "$tree/bin/mpiprof"
"$built" install-library "$tree/lib" >/dev/null
ln -sf ../bin/mpiprof "$tree/lib/mpiprof"
generate() { "$built" generate "$1" | install -D -m 644 /dev/stdin "$tree/share/$2"; }
generate man man/man1/mpiprof.1
generate bash bash-completion/completions/mpiprof
generate zsh zsh/site-functions/_mpiprof
generate fish fish/vendor_completions.d/mpiprof.fish
install -D -m 644 -t "$tree/share/modulefiles" packaging/modulefiles/*
install -D -m 644 -t "$tree/share/doc/mpiprof" ./*.md LICENSE-*
cp -r doc "$tree/share/doc/mpiprof"
tar -C "$scratch/staged" --owner 0 --group 0 --mode a+rX,go-w --sort name -czf "dist/$name.tar.gz" "$name"

echo "Trying the tarball"
tar -C "$scratch" -xzf "dist/$name.tar.gz"
unpacked=$scratch/$name
# maturin checks the executable, but cannot see the library inside it.
needed=$(objdump -T "$unpacked"/{bin/mpiprof,lib/libmpiprof.so} | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1)
if ! printf '%s\n' "$needed" "$glibc" | sort -CV; then
    echo "$0: the build needs glibc $needed, which is newer than $glibc" >&2
    exit 1
fi
# In so old a glibc, a part of libc is in libpthread.
if objdump -p "$unpacked/lib/libmpiprof.so" | grep NEEDED | grep -vE 'lib(c|pthread)\.so'; then
    echo "$0: the library needs more than glibc" >&2
    exit 1
fi
try_installed "$unpacked/bin/mpiprof"
try_installed "$unpacked/bin/mpiprof" env LD_PRELOAD="$unpacked/lib/libmpiprof.so"

echo "Trying the wheel"
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check --no-index dist/*.whl
try_installed "$scratch/venv/bin/mpiprof"

echo "These need glibc $needed or newer:"
ls -1sh dist/*
