# The test tiers and the linters. docs/development.md describes them.

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,tests/unit))
C_FILES = $(shell find lib daemon cli tests -name '*.[ch]' | sort)
SHELL_FILES = $(shell grep -rlE '^(\#!.*\b(ba)?sh|\# shellcheck shell)' \
	.ci cli contrib packaging scripts tests)
# A third of the default, which would spend many minutes on the last few paths.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000
PYTHON_TESTS = python3 -B -m unittest
# The tests and benchmarks find the programs by this.
export JOBMEM_BUILD := $(abspath $(BUILD))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/daemon.a $(BUILD)/cli.a $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs check) \
		$(DAEMON_LIBS) $(CLI_LIBS) $(LIB_LIBS)

$(BUILD)/memload: tests/node/lab/memload.c $(BUILD)/flags
	$(CC) $(PROJECT_FLAGS) -O2 -o $@ $<

$(BUILD)/shim.so $(BUILD)/spy.so: $(BUILD)/%.so: tests/cli/%.c $(BUILD)/flags
	$(CC) $(PROJECT_FLAGS) -O1 -shared -fPIC -o $@ $< -ldl

$(BUILD)/fake/libnvidia-ml.so.1: tests/gpu/fake_nvml.c lib/gpu/nvml_abi.h $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) -O1 -shared -fPIC -o $@ $<

# NVML_HEADER is the path of NVIDIA's nvml.h, as in conda-forge's cuda-nvml-dev.
.PHONY: check-nvml
check-nvml:
	$(CC) -std=gnu11 -I. -fsyntax-only tests/gpu/check_abi.c \
		-DNVML_HEADER='"$(or $(NVML_HEADER),$(error set NVML_HEADER to the path of nvml.h))"'

.PHONY: test test-unit test-cli test-tools test-node test-advice test-workflows check-includes lint format
test: test-unit test-cli

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

test-cli: all $(BUILD)/memload $(BUILD)/shim.so $(BUILD)/spy.so $(BUILD)/fake/libnvidia-ml.so.1
	$(PYTHON_TESTS) discover -s tests/cli -t .

test-tools: all
	$(PYTHON_TESTS) discover -s tests/tools -t .

test-node: all $(BUILD)/fake/libnvidia-ml.so.1
	tests/node/run $(GUESTS)

test-advice: all
	LAB_PROGRAMS=1 LAB_MB=4096 MODULE=tests.advice.loop \
		tests/node/run $(or $(GUESTS),trixie-v2 bookworm-v1)

test-workflows: all
	LAB_PROGRAMS=1 TESTS=workflows tests/node/run trixie-v2

.PHONY: test-htcondor
test-htcondor: all
	TESTS=htcondor_hook tests/node/run forky-v2

.PHONY: test-upgrade
test-upgrade: all
	MODULE=tests.node.upgrade tests/node/run bookworm-v2

.PHONY: test-cluster
test-cluster: all
	$(PYTHON_TESTS) discover -v -s tests/cluster -t .

format:
	clang-format -i $(C_FILES)

check-includes:
	scripts/check-includes

lint: check-includes
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	mandoc -Tlint -Wwarning $(MANUALS)
	printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P $(shell nproc) -I{} clang-tidy --quiet {} -- $(PROJECT_FLAGS) $(ANALYZER_BUDGET)

include tests/sysroot.mk
include tests/aarch64.mk
include tests/el8.mk
include tests/platforms.mk
include tests/fuzz/fuzz.mk
include tests/bench/bench.mk
include tests/soak/soak.mk
