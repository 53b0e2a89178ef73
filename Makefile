# A thin front for CMake. The README lists the targets.

PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTEST_FLAGS ?= -n auto --dist=loadgroup
SANITIZE_FLAGS = -DPROFKIT_SANITIZE=ON -DCMAKE_C_COMPILER=clang-22
RACE_FLAGS = -DPROFKIT_SANITIZE_THREADS=ON -DCMAKE_C_COMPILER=clang-22
# A test joins by having "thread" in its name, unless those are a profiled program's threads.
THREADED_TESTS = thread and not test_runtime and not test_record or fdata_is_merged or blocked_reader
# These start thousands of programs, or test the runtime and the pages, which no sanitizer sees.
UNSANITIZED_TESTS = equally_likely or death_at_every or test_runtime_forks or test_runtime_life or \
	test_runtime_linking or test_report_page or test_text_round_trips and not 0
COVERAGE_FLAGS = -DPROFKIT_COVERAGE=ON -DCMAKE_C_COMPILER=clang-22

.PHONY: all install package demo test test-sanitized test-races coverage bench lint format clean

all:
	@scripts/need-packages build
	@test -e build/build.ninja || cmake -S . -B build -G Ninja $(CMAKE_FLAGS)
	@cmake --build build

install: all
	@cmake --install build --prefix "$(PREFIX)"

# Makes build/profkit_VERSION_ARCHITECTURE.deb.
package: all
	@scripts/need-packages package
	@cmake --build build --target package

demo: all
	@scripts/need-packages demo
	@$(PYTHON) demo/demo.py build/profkit build/demo

# $(call run_tests,DIRECTORY,CMAKE_FLAGS,PYTEST_FLAGS)
define run_tests
	@scripts/need-packages build package demo test
	@cmake -S . -B $(1) -G Ninja -DPROFKIT_TESTS=ON $(2) $(CMAKE_FLAGS) --log-level=NOTICE
	@cmake --build $(1)
	@ctest --test-dir $(1) --output-on-failure -j 2
	@PROFKIT_BUILD=$(1) $(PYTHON) -m pytest -q $(3) $(PYTEST_FLAGS)
endef

test:
	$(call run_tests,build)

test-sanitized:
	$(call run_tests,build/sanitized,$(SANITIZE_FLAGS),-k 'not ($(UNSANITIZED_TESTS))')

# The threaded tests under ThreadSanitizer.
test-races:
	@scripts/need-packages build demo test
	@cmake -S . -B build/races -G Ninja -DPROFKIT_TESTS=ON $(RACE_FLAGS) $(CMAKE_FLAGS) --log-level=NOTICE
	@cmake --build build/races --target profkit test_api test_base test_pipeline test_x86
	@ctest --test-dir build/races --output-on-failure -R '^test_(api|base|pipeline|x86)$$'
	@PROFKIT_BUILD=build/races $(PYTHON) -m pytest -q $(PYTEST_FLAGS) -k '$(THREADED_TESTS)'

# Makes build/coverage-site. Tests that a profiling build upsets still count for what they ran.
coverage: all
	@scripts/need-packages package demo test
	@cmake -S . -B build/coverage -G Ninja -DPROFKIT_TESTS=ON $(COVERAGE_FLAGS) --log-level=NOTICE
	@cmake --build build/coverage
	@rm -rf build/coverage/profiles
	-@ctest --test-dir build/coverage --output-on-failure -j 2
	-@PROFKIT_BUILD=build/coverage $(PYTHON) -m pytest -q --ignore=tests/cli/test_install.py $(PYTEST_FLAGS)
	@build/profkit cov build/coverage --include=./src --include=./cli -o build/coverage-site/

# ONLY=merge runs bench/bench_merge.py alone.
bench: all
	@scripts/need-packages demo test bench
	@for script in bench/bench_$(or $(ONLY),*).py; do $(PYTHON) $$script || exit; done

# FILES="a.c b.h" checks those C files alone.
lint:
	@scripts/need-packages build test lint
	@cmake -S . -B build -G Ninja -DPROFKIT_TESTS=ON $(CMAKE_FLAGS) --log-level=NOTICE
	@PYTHON=$(PYTHON) scripts/lint $(FILES)

format:
	@scripts/need-packages lint
	@scripts/lint --format

clean:
	rm -rf build
