# `make install` and `make uninstall`. Both honour DESTDIR and PREFIX.

UNITS := $(wildcard systemd/*.service systemd/*.socket systemd/*.timer)
MANUALS := $(wildcard man/*.[1-8])
DOCS := $(wildcard *.md docs/*.md)
CONTRIB := $(shell find contrib -type f ! -name '*.pyc')
CONFIG := $(DESTDIR)/etc/jobmem/jobmem.conf
COMPLETION := $(DESTDIR)$(DATADIR)/bash-completion/completions/jobmem

# Units, hooks and manuals name the paths of the packages, since hooks run with no PATH. The README
# is installed beside the pages that it links to.
RELOCATE := sed -e 's|](docs/|](|g' -e 's|/usr/bin/jobmem|$(BINDIR)/jobmem|g' \
	-e 's|/usr/libexec/jobmem|$(LIBEXECDIR)/jobmem|g' -e 's|/usr/share/doc/jobmem|$(DOCDIR)|g' \
	-e 's|/usr/sbin/jobmemd|$(SBINDIR)/jobmemd|g' -e 's|/usr/share/jobmem|$(DATADIR)/jobmem|g'
manual_path = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

define install_relocated
	install -D -m $(if $(shell test -x $(1) && echo yes),755,644) $(1) $(2)
	$(RELOCATE) -i $(2)

endef

.PHONY: install uninstall
install: all
	install -D -m 755 $(BUILD)/jobmem $(DESTDIR)$(BINDIR)/jobmem
	install -D -m 755 $(BUILD)/jobmemd $(DESTDIR)$(SBINDIR)/jobmemd
	install -D -m 755 $(BUILD)/jobmem-reader $(DESTDIR)$(LIBEXECDIR)/jobmem-reader
	install -D -m 755 $(BUILD)/jobmem-gpu $(DESTDIR)$(LIBEXECDIR)/jobmem-gpu
	install -D -m 644 systemd/jobmem.sysusers $(DESTDIR)$(SYSUSERSDIR)/jobmem.conf
	install -D -m 644 systemd/jobmem.conf $(DESTDIR)$(DATADIR)/jobmem/jobmem.conf
	install -D -m 644 cli/completion.bash $(COMPLETION)
	$(foreach f,$(UNITS),$(call install_relocated,$(f),$(DESTDIR)$(UNITDIR)/$(notdir $(f))))
	$(foreach f,$(CONTRIB),$(call install_relocated,$(f),$(DESTDIR)$(DATADIR)/jobmem/$(f)))
	$(foreach f,$(MANUALS),$(call install_relocated,$(f),$(call manual_path,$(f))))
	$(foreach f,$(DOCS),$(call install_relocated,$(f),$(DESTDIR)$(DOCDIR)/$(notdir $(f))))
# The configuration is optional, so only a system-wide install puts one in /etc.
ifneq ($(filter /usr /usr/local,$(PREFIX)),)
	test -e $(CONFIG) || install -D -m 644 systemd/jobmem.conf $(CONFIG)
endif

# True if systemd runs this very copy, and not a package or one under another PREFIX.
IN_USE = test -z '$(DESTDIR)' -a -d /run/systemd/system && \
	test "$$(systemctl show --value -p FragmentPath jobmemd.service)" -ef $(UNITDIR)/jobmemd.service

remove_if_empty = test ! -d $(1) || rmdir --ignore-fail-on-non-empty $(1)

# Leaves the history, the accounts, and a configuration that was edited.
uninstall:
	if $(IN_USE); then \
		systemctl disable --now $(filter-out %@.service,$(notdir $(UNITS))) && \
		rm -f $(addprefix $(UNITDIR)/,$(notdir $(UNITS))) && systemctl daemon-reload; \
	fi
	rm -f $(DESTDIR)$(BINDIR)/jobmem $(DESTDIR)$(SBINDIR)/jobmemd $(COMPLETION)
	rm -f $(DESTDIR)$(LIBEXECDIR)/jobmem-reader $(DESTDIR)$(LIBEXECDIR)/jobmem-gpu
	rm -f $(DESTDIR)$(SYSUSERSDIR)/jobmem.conf $(addprefix $(DESTDIR)$(UNITDIR)/,$(notdir $(UNITS)))
	rm -f $(foreach f,$(MANUALS),$(call manual_path,$(f)))
	rm -rf $(DESTDIR)$(DATADIR)/jobmem
	rm -f $(addprefix $(DESTDIR)$(DOCDIR)/,$(notdir $(DOCS)))
	$(call remove_if_empty,$(DESTDIR)$(DOCDIR))
ifneq ($(filter /usr /usr/local,$(PREFIX)),)
	if cmp -s systemd/jobmem.conf $(CONFIG); then rm $(CONFIG); fi
	$(call remove_if_empty,$(dir $(CONFIG)))
endif
