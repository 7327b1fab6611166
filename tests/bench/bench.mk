# `make bench`: the figures of docs/performance.md. Run it on an otherwise idle machine.

$(BUILD)/history: $(BUILD)/obj/tests/bench/history.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(DAEMON_LIBS) $(LIB_LIBS)

.PHONY: bench bench-host bench-node
bench: bench-host bench-node

bench-host: all $(BUILD)/history
	JOBMEM_BUILD=$(abspath $(BUILD)) python3 -B -m tests.bench.host
	JOBMEM_BUILD=$(abspath $(BUILD)) python3 -B -m tests.bench.merge

bench-node: all
	JOBMEM_BUILD=$(abspath $(BUILD)) LAB_MB=4096 SCRIPT='tests/bench/in-guest $(PARTS)' tests/node/run bookworm-v2
