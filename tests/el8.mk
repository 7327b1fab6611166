# `make check-el8` compiles every C file with EL 8's compiler and C library, warnings being errors.
# EL8_PREFIX holds conda-forge's gcc_impl_linux-64=8.5 and sysroot_linux-64=2.28, as in .ci/run.

EL8_PREFIX ?= /var/tmp/jobmem-ci-el8
EL8_BUILD := $(BUILD)/el8
# Only these come from the host, so that a header that EL 8's C library or kernel lacks is missed.
EL8_HOST_HEADERS := $(wildcard $(addprefix /usr/include/,check*.h curses.h ini.h jansson*.h \
	libcgroup* libsmartcols ncurses*.h sqlite3.h unctrl.h uthash.h utlist.h uv uv.h))

.PHONY: check-el8
check-el8:
	@mkdir -p $(EL8_BUILD)/include
	@ln -sf -t $(EL8_BUILD)/include $(EL8_HOST_HEADERS)
	@$(MAKE) --no-print-directory CC=$(EL8_PREFIX)/bin/x86_64-conda-linux-gnu-gcc WERROR=1 \
		BUILD=$(EL8_BUILD) CPPFLAGS='-isystem $(EL8_BUILD)/include' \
		$(patsubst %.c,$(EL8_BUILD)/obj/%.o,$(filter %.c,$(C_FILES)))

# `make test-el8` also links, and runs `make test` on EL 8's C library and SQLite. conda-forge has no
# libcgroup or inih: the first is left out, and the host's inih needs nothing that glibc 2.28 lacks.
EL8_LIBS ?= /var/tmp/jobmem-el8-libs
EL8_SYSROOT := $(EL8_PREFIX)/x86_64-conda-linux-gnu/sysroot
EL8_TEST := $(abspath $(BUILD))/el8-test
EL8_PATH := $(EL8_SYSROOT)/lib64:$(EL8_LIBS)/sqlite/lib:$(EL8_LIBS)/rest/lib

# They cannot share a prefix, since their programs want different versions of readline.
$(EL8_LIBS)/sqlite:
	micromamba create -q -y -p $@ -c conda-forge --no-deps sqlite=3.26
$(EL8_LIBS)/rest:
	micromamba create -q -y -p $@ -c conda-forge --no-deps \
		libuv=1.41 jansson=2.14 util-linux=2.35 ncurses check

.PHONY: test-el8
test-el8: | $(EL8_LIBS)/sqlite $(EL8_LIBS)/rest
	@mkdir -p $(EL8_TEST)/host
	@ln -sf -t $(EL8_TEST)/host $(addprefix /usr/include/,ini.h uthash.h utlist.h) \
		$(shell $(CC) -print-file-name=libinih.so)
	PKG_CONFIG_LIBDIR=$(EL8_LIBS)/rest/lib/pkgconfig $(MAKE) --no-print-directory test WERROR=1 \
		CC=$(EL8_PREFIX)/bin/x86_64-conda-linux-gnu-gcc BUILD=$(EL8_TEST) WITH_LIBCGROUP=0 \
		CPPFLAGS='$(addprefix -isystem ,$(EL8_LIBS)/sqlite/include $(EL8_LIBS)/rest/include $(EL8_TEST)/host)' \
		LDFLAGS='$(addprefix -L,$(subst :, ,$(EL8_PATH)) $(EL8_TEST)/host) \
			-Wl,--disable-new-dtags,-rpath=$(EL8_PATH) \
			-Wl,--dynamic-linker=$(EL8_SYSROOT)/lib64/ld-2.28.so'
