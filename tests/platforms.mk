# `make test-platforms` runs the guests that are too slow for CI, and says at its end which failed.

PLATFORMS := bullseye forky oar
BULLSEYE_ROOT ?= /var/tmp/jobmem-bullseye
BULLSEYE_LIBS := $(BULLSEYE_ROOT)/usr/lib/x86_64-linux-gnu

$(BULLSEYE_ROOT):
	$(call unpack_libraries,bullseye,amd64)

.PHONY: test-platforms $(addprefix test-,$(PLATFORMS))
test-platforms:
	@failed=; for platform in $(PLATFORMS); do \
		$(MAKE) --no-print-directory test-$$platform || failed="$$failed test-$$platform"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed"; exit 1; }; echo "Passed: $(PLATFORMS)"

# The guest's libraries are older than the host's. Without -B, gcc would look among the host's first.
test-bullseye: | $(BULLSEYE_ROOT)
	PKG_CONFIG_LIBDIR=$(BULLSEYE_LIBS)/pkgconfig PKG_CONFIG_SYSROOT_DIR=$(BULLSEYE_ROOT) \
		$(MAKE) --no-print-directory test-node GUESTS=bullseye-v1 BUILD=$(BUILD)/bullseye \
		CC='$(CC) --sysroot=$(BULLSEYE_ROOT) -B$(BULLSEYE_LIBS)' \
		LDFLAGS='$(LDFLAGS) -L$(BULLSEYE_ROOT)/lib/x86_64-linux-gnu'

test-forky:
	$(MAKE) --no-print-directory test-node GUESTS=forky-v2

test-oar: all
	LAB_OAR=1 LAB_MB=1280 TESTS=oar tests/node/run trixie-v2
