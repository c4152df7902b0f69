BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# Debian's own Python is the one that sees its python3-pytest.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

# The conformance suites that Silt passes.
SUITES := core files joins windows aggregates queries functions formats patterns beyond temporal audit history views

BUILD_PACKAGES := gcc libc6-dev cmake ninja-build pkgconf libxxhash-dev libzstd-dev zlib1g-dev libpcre2-dev \
                  libutf8proc-dev nettle-dev librocksdb-dev tzdata
TEST_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev python3 python3-pytest zstd
LINT_PACKAGES := $(TEST_PACKAGES) clang-format clang-tidy python3-venv shellcheck

CONFIGURE = cmake -GNinja -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
CONFORMANCE = $(PYTHON) tests/conformance/run $(BUILD)/silt $(addprefix tests/conformance/,$(SUITES)) --
C_FILES = $(shell find $(wildcard include) src tests examples bench -name '*.[ch]' -o -name '*.inc')
PYTHON_SOURCES := bench/client.py bench/corrections bench/history bench/kills bench/mapped bench/run bench/latency bench/memory tests/conformance/run $(wildcard tests/conformance/record-* tools/*.py)

.PHONY: all bench install demo test engine-test race-test lint format sanitize clean

all:
	$(CONFIGURE)
	cmake --build $(BUILD) -j $(JOBS) --target silt

bench: all
	cmake --build $(BUILD) -j $(JOBS) --target history_client

# The command, libsilt, silt.h and silt.pc. DESTDIR goes before PREFIX.
install:
	$(CONFIGURE)
	cmake --build $(BUILD) -j $(JOBS) --target installable
	cmake --install $(BUILD) --prefix "$(PREFIX)"

demo:
	@tools/install-packages $(BUILD_PACKAGES)
	$(MAKE) all
	$(BUILD)/silt demo

test: engine-test
	SILT=$(abspath $(BUILD)/silt) $(PYTHON) -m pytest -q

# Results must not depend on threads, batch size or the processor.
engine-test:
	@tools/install-packages $(TEST_PACKAGES)
	$(CONFIGURE) -DSILT_TESTS=ON
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(CONFORMANCE) --threads 1
	$(CONFORMANCE) --threads 1 --batch-size 1
	$(CONFORMANCE) --threads 1 --batch-size 7
	$(CONFORMANCE) --threads 4
	$(CONFORMANCE) --threads 4 --batch-size 1
	$(CONFORMANCE) --threads 4 --batch-size 7
	SILT_SIMD=off $(CONFORMANCE)
	SILT_TEST_STATE=1 $(CONFORMANCE) --threads 4
	SILT_TEST_STATE=1 $(CONFORMANCE) --threads 1 --batch-size 7

# What runs on several threads. The first race ends a process, as one that is killed later would not report it.
RACE_TESTS := store_test segment_test removal_test upkeep_test prepared_test kill_test \
	pin_test subscribe_test view_commit_test jobs_test
race-test: export TSAN_OPTIONS = exitcode=66:halt_on_error=1:suppressions="$(CURDIR)/tests/race-suppressions.txt"
race-test:
	$(CONFIGURE) -DSILT_TESTS=ON
	cmake --build $(BUILD) -j $(JOBS) --target silt $(RACE_TESTS)
	SILT_KILLS=10 ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure -R '^($(subst $() ,|,$(RACE_TESTS)))$$'
	$(CONFORMANCE) --threads 4
	$(CONFORMANCE) --threads 4 --batch-size 1
	SILT=$(abspath $(BUILD)/silt) $(PYTHON) -m pytest -q tests/runtime/test_temporal_join.py tests/runtime/test_expiry.py \
		tests/jobs/test_job_views.py tests/following/test_followed_jobs.py

# A finding must not pass for a statement that fails as expected, with status 1.
sanitize: export ASAN_OPTIONS = exitcode=66
sanitize: export UBSAN_OPTIONS = exitcode=66:print_stacktrace=1
# GCC 12's sanitizers cannot start under the wide address randomisation of newer kernels.
sanitize: FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
sanitize:
	$(FIXED_ADDRESSES) $(MAKE) engine-test BUILD=build-asan CMAKE_FLAGS=-DSILT_SANITIZE=address,undefined
	$(FIXED_ADDRESSES) $(MAKE) race-test BUILD=build-tsan CMAKE_FLAGS=-DSILT_SANITIZE=thread

.venv/ready: tools/requirements.txt
	@tools/install-packages $(LINT_PACKAGES)
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -r $<
	touch $@

lint: .venv/ready
	$(PYTHON) tools/check_layers.py
	@clang-format --dry-run -Werror $(C_FILES)
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	for source in $(PYTHON_SOURCES); do .venv/bin/mypy $$source || exit; done
	shellcheck .ci/run tools/install-packages bench/peers/flink
	$(CONFIGURE) -DSILT_TESTS=ON
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 8 clang-tidy --quiet -p $(BUILD)

format: .venv/ready
	@clang-format -i $(C_FILES)
	.venv/bin/ruff check --select I --fix
	.venv/bin/ruff format

clean:
	rm -rf build build-asan build-tsan
