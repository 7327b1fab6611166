# `make test-aarch64` cross-compiles everything, and runs the unit tests under qemu-user with pages
# of 4 and of 64 KiB. Debian's arm64 libraries are unpacked in AARCH64_ROOT on first use.

AARCH64_ROOT ?= /var/tmp/jobmem-aarch64
AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_LIBS := $(AARCH64_ROOT)/usr/lib/aarch64-linux-gnu

$(AARCH64_ROOT):
	$(call unpack_libraries,bookworm,arm64)

.PHONY: test-aarch64
test-aarch64: | $(AARCH64_ROOT)
	PKG_CONFIG_LIBDIR=$(AARCH64_LIBS)/pkgconfig PKG_CONFIG_SYSROOT_DIR=$(AARCH64_ROOT) \
		$(MAKE) --no-print-directory all $(AARCH64_BUILD)/unit-tests BUILD=$(AARCH64_BUILD) WERROR=1 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT)' AR=aarch64-linux-gnu-ar
	for page_bytes in 4096 65536; do \
		CK_TIMEOUT_MULTIPLIER=20 qemu-aarch64 -L $(AARCH64_ROOT) -p $$page_bytes \
			$(AARCH64_BUILD)/unit-tests || exit; \
	done
