# The soak. docs/development.md describes it.

SOAK_SECONDS ?= 3600
SOAK_SEED ?= 1
SOAK_DIR ?= $(BUILD)/soak

.PHONY: test-soak
test-soak: all
	SOAK_SECONDS=$(SOAK_SECONDS) SOAK_SEED=$(SOAK_SEED) SOAK_DIR=$(abspath $(SOAK_DIR)) \
		JOBMEM_BUILD=$(abspath $(BUILD)) MODULE=tests.soak.soak tests/node/run bookworm-v2
