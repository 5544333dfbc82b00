fuzz_target(trace_fuzz 15000 -max_len=600)
fuzz_target(events_fuzz 60000 -max_len=300)
fuzz_target(preload_fuzz 15000 -seed_inputs=${seed})
