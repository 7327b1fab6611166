# jobmem: `make` builds, `make test` tests, `make install` installs. See README.md.

VERSION := 0.2.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
LIBEXECDIR ?= $(PREFIX)/libexec
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/jobmem
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
BUILD ?= build
WITH_LIBCGROUP ?= 1
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wundef -Wvla -Wpointer-arith
# Text is cut to its buffer on purpose, which gcc would warn of.
WARNINGS += -Wno-format-truncation -Wno-unknown-warning-option
# EL 8's headers lack this number. Headers that have it replace ours.
SYSCALLS := -DSYS_pidfd_open=434
PROJECT_FLAGS := -std=gnu11 -I. -D_GNU_SOURCE $(SYSCALLS) -DJOBMEM_VERSION='"$(VERSION)"' \
	-DWITH_LIBCGROUP=$(WITH_LIBCGROUP) $(WARNINGS) $(if $(WERROR),-Werror)

LIB_LIBS := -ljansson -linih -lm -ldl
DAEMON_LIBS := -luv -lsqlite3 -pthread $(if $(filter 1,$(WITH_LIBCGROUP)),-lcgroup)
CLI_LIBS = -lsmartcols -pthread $(shell $(PKG_CONFIG) --libs ncursesw)

sources = $(sort $(wildcard $(1)/*.c $(1)/*/*.c))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/main.c,$(call sources,$(1))))

.PHONY: all clean deps demo
all: $(BUILD)/jobmemd $(BUILD)/jobmem-reader $(BUILD)/jobmem-gpu $(BUILD)/jobmem

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when the flags change, so that a change of flags rebuilds everything.
FLAGS_TEXT := $(CC) $(VERSION) $(WITH_LIBCGROUP) $(WERROR) $(CPPFLAGS) $(CFLAGS)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(FLAGS_TEXT)' | cmp -s - $@ || echo '$(FLAGS_TEXT)' >$@
FORCE:

$(BUILD)/lib.a: $(call objects,lib)
$(BUILD)/daemon.a: $(call objects,daemon)
$(BUILD)/cli.a: $(call objects,cli)
$(BUILD)/%.a:
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/jobmemd: $(BUILD)/obj/daemon/main.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS) $(LIB_LIBS)

$(BUILD)/jobmem-reader: $(BUILD)/obj/daemon/reader/main.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(LIB_LIBS)

$(BUILD)/jobmem-gpu: $(BUILD)/obj/daemon/gpu/main.o $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(LIB_LIBS)

$(BUILD)/jobmem: $(BUILD)/obj/cli/main.o $(BUILD)/cli.a $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS) $(LIB_LIBS)

deps:
	@scripts/install-deps

demo: all $(BUILD)/memload
	@scripts/demo $(BUILD)

clean:
	rm -rf $(BUILD)

include packaging/install.mk packaging/packages.mk tests/tests.mk

# `make -j deps test` must not start to compile before the headers are installed.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
$(BUILD)/flags $(DEB) rpm: | deps
endif

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
