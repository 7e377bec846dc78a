# Each goal installs the Debian or Ubuntu packages and the virtual environment that it needs.
# In the environment of environment.yml, add APT=no. `make wheel` needs micromamba instead.
APT = yes
PYTHON ?= python3
# `make wheel` builds a wheel with each of these Pythons. The one for 3.12 has the stable ABI, so
# it also serves later versions, unless they are free-threaded ("t").
PYTHONS = 3.10 3.11 3.12 3.14t
# ON or OFF. Unset, wheels have CUDA, and other builds have it if they find nvcc.
CUDA =
# OFF compiles each file alone, which is slower at first and quicker after a small edit.
UNITY = ON
VENV := .venv
BIN := $(VENV)/bin
NATIVE := build/native
PEERS := build/peers
BUNDLE := build/gpu-bundle
WHEEL := build/wheel
ARM := build/aarch64
CLANG ?= clang++-16
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.cpp,%,$(wildcard tests/fuzz/*_fuzzer.cpp))
MINUTES ?= 10
ENVS := build/trainers
TRAINERS ?= $(basename $(notdir $(wildcard requirements/trainers/*.txt)))
# It shares one copy of torch among the environments.
UV = $(BIN)/uv --quiet --cache-dir $(ENVS)/downloads

# The GoogleTest suites that are quick enough to run under ASan without optimisation.
QUICK_SUITES = *PixelCorruption.*:*Stored.*:Reading.*:Jpeg.*:Loader.*:Catalog.*:Callbacks.*:Planning.*:Collating.*:Pooling.*:*Decoding.*:*Layouts.*:Archives.*:Building.*

SOURCES = $(shell find benchmarks cmake examples include lib python tests tools -name '*.[ch]pp' -o -name '*.cu')
INSTALL = $(BIN)/pip install --quiet --no-build-isolation --no-deps . -Cbuild-dir=$(NATIVE) \
  -Ccmake.define.DLCACHE_UNITY=$(UNITY) $(CUDA:%=-Ccmake.define.DLCACHE_CUDA=%)
APT_INSTALL = $(if $(filter no,$(APT)),:,tools/install-packages)

CONDA_CREATE = $(if $(shell command -v micromamba),,$(error Building wheels needs micromamba on the PATH. \
  See docs/installing.md))micromamba create --quiet --yes --override-channels --channel conda-forge --prefix
# Runs a command with the wheels' compiler. The caller's own flags and libraries must not reach a wheel.
WHEEL_TOOLS = env -u CFLAGS -u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u CPATH -u LIBRARY_PATH -u LD_LIBRARY_PATH \
  -u CMAKE_ARGS -u CMAKE_PREFIX_PATH -u PKG_CONFIG_PATH PATH="$(CURDIR)/$(WHEEL)/tools/bin:$$PATH" \
  CCACHE_BASEDIR="$(CURDIR)" CMAKE_TOOLCHAIN_FILE="$(CURDIR)/cmake/wheel/toolchain.cmake" \
  PYTHONPATH="$(CURDIR)/$(WHEEL)/backend"

# clang-tidy's arguments for each of the project's units and single files that a build folder compiles.
compiled = sed -n 's|^ *"file": "$(CURDIR)/\([a-z].*\.c[px][px]\)".*|-p $(1) \1|p' \
  $(1)/compile_commands.json | grep -v nanobind | sort -u

.PHONY: demo test test-integrations trainers lint format bench gpu-bundle packages develop libtorch clean
.PHONY: test-aarch64 test-sanitizers test-sanitizers-quick fuzz clang wheel test-install stubs docs
.DELETE_ON_ERROR:

demo: $(VENV)/demo.installed
	@echo "Compiling dlcache, which takes a few minutes the first time"
	$(INSTALL) -Ccmake.define.DLCACHE_DEVELOPER=OFF
	$(BIN)/python examples/demo.py $(if $(DATA),"$$DATA")

test: develop libtorch
	ctest --test-dir $(NATIVE) --output-on-failure --no-tests=error
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/python/loader/test_process.py
	$(BIN)/pytest tests/python/loader/test_process.py
	$(BIN)/pytest tests/integrations/ultralytics

test-integrations: trainers
	@failed=; for trainer in $(TRAINERS); do \
	  $(ENVS)/$$trainer/bin/pytest tests/integrations/$$trainer || failed="$$failed $$trainer"; done; \
	  test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

test-sanitizers: build/address/build.ninja build/thread/build.ninja
	cmake --build build/address --target dlcache_tests $(FUZZERS:%=seed_%)
	ctest --test-dir build/address --output-on-failure --no-tests=error
	cmake --build build/thread --target dlcache_tests
	ctest --test-dir build/thread --output-on-failure --no-tests=error

test-sanitizers-quick: develop
	cmake --build $(NATIVE) --target quick_address quick_thread
	$(NATIVE)/tests/quick_address --gtest_brief=1 \
	  --gtest_filter='$(QUICK_SUITES)-*/jpeg'
	$(NATIVE)/tests/quick_thread --gtest_brief=1

# Cross-compiles the runtime, and runs its tests under qemu-user. ARGS takes GoogleTest's options.
# Two tests need MADV_POPULATE_READ, which qemu-user accepts and ignores.
# Grace has Neoverse V2 cores, but N1 is the only Neoverse in Debian 12's QEMU.
test-aarch64: $(ARM)/sysroot.unpacked
	@$(APT_INSTALL) requirements/debian-aarch64.txt
	cmake -S . -B $(ARM)/native -G Ninja --toolchain cmake/aarch64.cmake \
	  -DCMAKE_SYSROOT="$(CURDIR)/$(ARM)/sysroot" -DDLCACHE_COMPILER=OFF -DDLCACHE_CUDA=OFF -DDLCACHE_DEVELOPER=ON
	cmake --build $(ARM)/native --target dlcache_tests
	qemu-aarch64 -cpu neoverse-n1 -L $(ARM)/sysroot $(ARM)/native/tests/dlcache_tests --gtest_brief=1 \
	  --gtest_filter='-*.OfTheStorageUnderABlock*:*.ReportsAFileThatWasCutShort*' $(ARGS)

# Each input is written to a file, which is far quicker in memory.
fuzz: build/address/build.ninja
	cmake --build build/address --target $(FUZZERS:%=seed_%) $(FUZZERS:%=fuzz_%)
	set -e; cd build/address; for name in $(FUZZERS); do \
	  ctest --output-on-failure --no-tests=error -R "^seed_$$name$$"; \
	  TMPDIR=/dev/shm tests/fuzz/fuzz_$$name corpus/$$name -max_total_time=$$((60 * $(MINUTES))) \
	    -max_len=8192 -len_control=0 -timeout=60 -artifact_prefix=$$name- -print_final_stats=1; done

lint: develop libtorch
	@$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/check_layers.py
	@echo clang-tidy; { $(call compiled,build/libtorch); $(call compiled,$(NATIVE)); } | \
	  xargs -L 1 -P "$$(nproc)" $(BIN)/clang-tidy --quiet

format: $(VENV)/develop.installed
	@$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff format

stubs: develop
	$(BIN)/python tools/transform_stubs.py > python/dlcache/transforms/__init__.pyi
	$(INSTALL) -Ccmake.define.DLCACHE_DEVELOPER=ON

# Any warning, such as a broken link or a page that the README does not lead to, is an error.
docs: develop $(VENV)/docs.installed
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/_site . build/docs
	cp build/docs/README.html build/docs/index.html
	@echo "Open build/docs/index.html"

# ARGS takes the options of `python -m benchmarks --help`.
bench: TRAINERS = ultralytics deeplabcut rastervision
bench: develop $(PEERS)/installed
	$(MAKE) trainers TRAINERS="$(TRAINERS)"
	$(BIN)/python -m benchmarks "$${DATA:?name a folder of datasets: make bench DATA=folder}" $(ARGS)

wheel: OUT = build/dist
wheel: $(WHEEL)/libraries.installed $(PYTHONS:%=$(WHEEL)/pythons/%/bin/python)
	@echo "Compiling wheels for Python $(PYTHONS)"
	rm -rf $(OUT) $(WHEEL)/plain
	set -e; for version in $(PYTHONS); do \
	  $(WHEEL_TOOLS) pip --python $(WHEEL)/pythons/$$version/bin/python wheel --quiet --no-deps \
	    --no-build-isolation . --wheel-dir $(WHEEL)/plain -Cbuild-dir=$(WHEEL)/build -Cwheel.py-api=cp312 \
	    -Ccmake.define.DLCACHE_WHEEL=ON -Ccmake.define.DLCACHE_CUDA=$(or $(CUDA),ON); done
	$(WHEEL_TOOLS) python tools/complete_wheels.py $(WHEEL) $(OUT)
	@du -h $(OUT)/*.whl

# ARGS takes pytest's options, such as -k wheel.
test-install: wheel $(VENV)/develop.installed
	UV_CACHE_DIR="$(CURDIR)/$(ENVS)/downloads" $(BIN)/pytest tests/install $(ARGS)

gpu-bundle:
	$(MAKE) wheel PYTHONS=3.12 OUT=$(BUNDLE)
	cp tools/gpu_check.py tests/support/python/samples.py $(BUNDLE)
	cp tests/python/device/test_gpu.py tests/python/device/test_gpu_training.py $(BUNDLE)
	cp benchmarks/gpu.py $(BUNDLE)/benchmark.py
	@du -sh $(BUNDLE)

clean:
	rm -rf build $(VENV)

develop: $(VENV)/develop.installed
	@echo "Compiling dlcache and its tests"
	$(INSTALL) -Ccmake.define.DLCACHE_DEVELOPER=ON

# An environment for each trainer, with this dlcache in it. leech needs Python 3.12.
trainers: develop $(TRAINERS:%=$(ENVS)/%/installed)
	rm -rf $(ENVS)/wheels
	$(if $(filter leech,$(TRAINERS)),$(UV) build --wheel --python $(ENVS)/leech --out-dir $(ENVS)/wheels \
	  --build-constraints requirements/backend.txt -Cbuild-dir=$(ENVS)/native -Ccmake.define.DLCACHE_CUDA=OFF)
	$(BIN)/pip wheel --quiet --no-build-isolation --no-deps . -w $(ENVS)/wheels -Cbuild-dir=$(NATIVE)
	for trainer in $(TRAINERS); do $(UV) pip install --python $(ENVS)/$$trainer --reinstall --no-deps \
	  --no-index --find-links $(ENVS)/wheels dlcache || exit; done

# As a user builds it: against an installed copy of the library.
libtorch: develop
	cmake --install $(NATIVE) --component library --prefix build/installed > /dev/null
	cmake -S examples/libtorch -B build/libtorch -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed" -DTORCH="$$(echo "$(CURDIR)/$(VENV)"/lib/*/site-packages/torch)"
	cmake --build build/libtorch
	cmake -S tests/libtorch -B build/libtorch-tests -G Ninja \
	  -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed" -DTORCH="$$(echo "$(CURDIR)/$(VENV)"/lib/*/site-packages/torch)"
	cmake --build build/libtorch-tests

packages:
	@$(APT_INSTALL) requirements/debian.txt

clang: packages
	@$(APT_INSTALL) requirements/debian-sanitizers.txt

build/address/build.ninja build/thread/build.ninja: build/%/build.ninja: | clang
	cmake -S . -B build/$* -G Ninja -DCMAKE_CXX_COMPILER=$(CLANG) -DDLCACHE_SANITIZE=$* \
	  -DDLCACHE_DEVELOPER=ON -DDLCACHE_CUDA=OFF

$(ARM)/sysroot.unpacked: requirements/debian-aarch64-sysroot.txt
	tools/unpack-sysroot arm64 $< $(ARM)/sysroot
	@touch $@

$(BIN)/pip: | packages
	$(PYTHON) -m venv $(VENV)

$(VENV)/demo.installed: requirements/backend.txt
$(VENV)/develop.installed: $(VENV)/demo.installed

$(VENV)/%.installed: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements/$*.txt
	@touch $@

# Every Python imports the one backend folder, so they can share a build folder, and only the
# bindings are compiled for each. The oldest Python fills that folder, because it needs the most.
$(WHEEL)/tools.installed: requirements/wheel.yml requirements/wheel.txt requirements/backend.txt \
  | $(WHEEL)/pythons/3.10/bin/python
	rm -rf $(addprefix $(WHEEL)/,tools backend libraries build)
	$(CONDA_CREATE) "$(CURDIR)/$(WHEEL)/tools" --file requirements/wheel.yml
	$(WHEEL_TOOLS) pip install --quiet -r requirements/wheel.txt
	$(WHEEL_TOOLS) pip --python $(WHEEL)/pythons/3.10/bin/python install --quiet \
	  --target $(WHEEL)/backend -r requirements/backend.txt
	@touch $@

$(WHEEL)/sources.installed: requirements/wheel-sources.txt | $(WHEEL)/tools.installed
	rm -rf $(WHEEL)/sources
	$(WHEEL_TOOLS) pip download --quiet --no-deps --no-build-isolation --dest $(WHEEL)/sources -r $<
	@touch $@

$(WHEEL)/libraries.installed: cmake/wheel/CMakeLists.txt $(WHEEL)/tools.installed $(WHEEL)/sources.installed
	@echo "Compiling OpenCV, which takes several minutes on two cores"
	$(WHEEL_TOOLS) cmake -S cmake/wheel -B $(WHEEL)/libraries -G Ninja -DSOURCES="$(CURDIR)/$(WHEEL)/sources"
	$(WHEEL_TOOLS) cmake --build $(WHEEL)/libraries --target install
	@touch $@

$(WHEEL)/pythons/%/bin/python:
	$(CONDA_CREATE) "$(CURDIR)/$(WHEEL)/pythons/$*" 'python=$(*:t=).*$(if $(filter %t,$*),=*t)'

$(PEERS)/installed: requirements/peers.txt | packages
	@$(APT_INSTALL) requirements/debian-peers.txt
	$(PYTHON) -m venv $(PEERS)
	grep -v '^#' $< | while read -r peer; do \
	  $(PEERS)/bin/pip install --quiet $$peer || echo "left out: $$peer"; done
	@touch $@

$(ENVS)/%/installed: requirements/trainers/%.txt | $(VENV)/develop.installed
	$(if $(filter leech,$*),PYENV_VERSION=3.12 $(UV) venv --clear --python 3.12,$(PYTHON) -m venv --without-pip) $(@D)
	$(UV) pip install --python $(@D) -r $<
	@touch $@
