# $(call unpack_libraries,SUITE,ARCHITECTURE) is a recipe that fills its target, a directory, with
# Debian's libraries and headers for another platform.

SYSROOT_PACKAGES := libc6-dev libuv1-dev libsqlite3-dev libcgroup-dev \
	libjansson-dev libinih-dev libsmartcols-dev libncurses-dev uthash-dev check
DEBIAN_MIRROR = $(firstword $(shell apt-get indextargets --format '$$(REPO_URI)' 'Label: Debian'))

# Links that begin with / would lead to the host's libraries.
define unpack_libraries
rm -rf $@.new
mmdebstrap --quiet --variant=extract --arch=$(2) --include='$(SYSROOT_PACKAGES)' \
	$(1) $@.new 'deb $(DEBIAN_MIRROR) $(1) main'
find $@.new -name '*.so*' -lname '/*' -exec sh -c 'ln -sfr "$$0$$(readlink "$$1")" "$$1"' $@.new {} \;
mv $@.new $@
endef
