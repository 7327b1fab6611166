# `make deb` builds the Debian package, and `make dist` the archive that rpmbuild -tb takes.

PACKAGED := Makefile LICENSE README.md cli contrib daemon docs lib man packaging systemd tests
DEB := $(BUILD)/jobmem_$(VERSION)_$(shell dpkg --print-architecture 2>/dev/null).deb

.PHONY: deb dist
deb: $(DEB)
	@echo $(DEB)

$(DEB): $(shell find $(wildcard $(filter-out tests,$(PACKAGED))) -type f)
	packaging/build-deb $(VERSION) $@ $(PACKAGED) >&2

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=jobmem-$(VERSION)/ -o $(BUILD)/jobmem-$(VERSION).tar.gz HEAD
