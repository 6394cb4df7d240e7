# Each target installs what it needs and the machine lacks, and says so.

.PHONY: build demo test test-all test-arm lint bench bench-findings dist

build:
	cargo build --release --locked

# Profiles examples/demo.c and shows the report's summary.
demo:
	scripts/demo.sh

# Many tests mostly wait for their jobs, so two run on each core.
test test-all: export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(nproc))))

# Under Debian's Open MPI and MPICH.
test:
	tests/install.sh
	cargo test --locked --no-fail-fast

# Under every supported MPI and Python, Slurm and Apptainer, and every way of installing mpiprof. Slurm needs root.
test-all:
	tests/install.sh all
	MPIPROF_TEST_MPIS=all MPIPROF_TEST_PYTHONS=all cargo test --locked --no-fail-fast
	tests/site-mpi.sh
	cargo test --locked --test mpi --test report -- --ignored
	tests/cargo-install.sh
	tests/dist.sh

# For 64-bit Arm, under emulation and with the oldest Rust. It needs micromamba.
test-arm:
	tests/arm/run.sh

lint:
	scripts/lint.sh

# make bench [PEERS="mpitrace=PATH darshan=PATH"] [ROWS="core pipe"] [RUNS=5]; see benches/run.py -h.
bench: build
	tests/install.sh
	python3 benches/run.py $(addprefix --peer ,$(PEERS)) $(addprefix --runs ,$(RUNS)) $(ROWS)

# make bench-findings [CASES="sleeper LAMMPS"] [RUNS=3]; see benches/findings.py -h.
bench-findings: build
	tests/install.sh bench
	python3 benches/findings.py $(addprefix --runs ,$(RUNS)) $(CASES)

# A tarball and a wheel for each processor in dist/, each tried outside the checkout.
dist:
	scripts/dist.sh
