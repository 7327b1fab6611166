# `make bench`: the figures of docs/performance.md and of programs in docs/method.md.
# Run it on an otherwise idle machine.

$(BUILD)/history: $(BUILD)/obj/tests/bench/history.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS) $(LIB_LIBS)

$(BUILD)/warnings: $(BUILD)/obj/tests/bench/warnings.o $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LIBS)

.PHONY: bench bench-snapshots bench-host bench-node bench-programs bench-site
bench: bench-snapshots bench-host bench-node bench-programs bench-site

bench-host: all $(BUILD)/history $(BUILD)/fake/libnvidia-ml.so.1
	python3 -B -m tests.bench.host
	python3 -B -m tests.bench.merge
	python3 -B -m tests.bench.waiters
	python3 -B -m tests.bench.gpus

bench-node: all
	LAB_MB=4096 SCRIPT='tests/bench/in-guest $(PARTS)' tests/node/run bookworm-v2

bench-programs: all
	MODULE=tests.bench.programs tests/node/run bookworm-v1 trixie-v2

SITE_DIR ?= /var/tmp/jobmem-site
bench-site: all $(BUILD)/spy.so
	python3 -B -m tests.bench.site $(SITE_DIR)

bench-snapshots: all
	LAB_PROGRAMS=1 SCRIPT='tests/bench/snapshots 8' tests/node/run trixie-v2
