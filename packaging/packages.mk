# `make deb` and `make rpm` build the packages, and `make dist` the archive that rpmbuild -tb takes.

PACKAGED := Makefile LICENSE $(wildcard *.md) cli contrib daemon docs lib man packaging systemd tests
DEB := $(BUILD)/jobmem_$(VERSION)_$(shell dpkg --print-architecture 2>/dev/null).deb
ARCHIVE := $(BUILD)/jobmem-$(VERSION).tar.gz

.PHONY: deb dist rpm
deb: $(DEB)
	@echo $(DEB)

$(DEB): $(shell find $(wildcard $(filter-out tests,$(PACKAGED))) -type f)
	packaging/build-deb $(VERSION) $@ $(PACKAGED) >&2

dist:
	@mkdir -p $(BUILD)
	tar -czf $(ARCHIVE) --owner=0 --group=0 --exclude=__pycache__ \
		--transform='s|^|jobmem-$(VERSION)/|S' $(PACKAGED) scripts

# The distribution's compiler flags apply, not those of this make.
rpm: dist
	env -i PATH="$$PATH" rpmbuild -tb --define '_topdir $(abspath $(BUILD))/rpm' \
		--define '_rpmdir $(abspath $(BUILD))' \
		--define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' $(RPMFLAGS) $(ARCHIVE)
