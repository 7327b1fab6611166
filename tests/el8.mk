# `make check-el8` compiles every C file with EL 8's compiler and C library, warnings being errors.
# EL8_PREFIX holds conda-forge's gcc_impl_linux-64=8.5 and sysroot_linux-64=2.28, as in .ci/run.

EL8_PREFIX ?= /var/tmp/jobmem-ci-el8
EL8_BUILD := $(BUILD)/el8
# Only these come from the host, so that a header that EL 8's C library or kernel lacks is missed.
EL8_HOST_HEADERS := $(wildcard $(addprefix /usr/include/,check*.h curses.h ini.h jansson*.h \
	libcgroup* libsmartcols ncurses*.h sqlite3.h systemd unctrl.h uthash.h utlist.h uv uv.h))

.PHONY: check-el8
check-el8:
	@mkdir -p $(EL8_BUILD)/include
	@ln -sf -t $(EL8_BUILD)/include $(EL8_HOST_HEADERS)
	@$(MAKE) --no-print-directory CC=$(EL8_PREFIX)/bin/x86_64-conda-linux-gnu-gcc WERROR=1 \
		BUILD=$(EL8_BUILD) CPPFLAGS='-isystem $(EL8_BUILD)/include' \
		$(patsubst %.c,$(EL8_BUILD)/obj/%.o,$(filter %.c,$(C_FILES)))
