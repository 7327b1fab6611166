# `make fuzz` runs each libFuzzer target for FUZZ_SECONDS; `make fuzz-config` runs one. New inputs
# and any that fail are kept under $(FUZZ_BUILD).

FUZZ_SECONDS ?= 3
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CFLAGS := -g -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

# Each target is linked with the archives that it names here, and with the library.
$(BUILD)/%-fuzzer: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/lib.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $(filter-out %/lib.a,$^) $(BUILD)/lib.a \
		-Wl,--as-needed $(DAEMON_LIBS) $(CLI_LIBS) $(LIB_LIBS) $(shell $(PKG_CONFIG) --libs check)
$(BUILD)/arguments-fuzzer $(BUILD)/dump-fuzzer $(BUILD)/dump_dir-fuzzer: $(BUILD)/cli.a
$(BUILD)/message-fuzzer: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/run/rig*.c)) \
	$(BUILD)/daemon.a
.SECONDARY: $(FUZZERS:%=$(BUILD)/obj/tests/fuzz/%.o)

.PHONY: fuzz fuzzers
fuzz: $(FUZZERS:%=fuzz-%)

fuzzers:
	@$(MAKE) --no-print-directory CC=clang BUILD=$(FUZZ_BUILD) CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZERS:%=$(FUZZ_BUILD)/%-fuzzer)

fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/$*-fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=25 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_BUILD)/corpus/$* tests/fuzz/corpus/$*
