set(gate_seed ${CMAKE_CURRENT_BINARY_DIR}/gate_seed)
file(WRITE ${gate_seed}.json [[{"version":1,"processes":[{"sites":[{"id":"5b","running":1,"unjoined":0}]}]}]])
file(WRITE ${gate_seed}.txt "# known\r\nframe:app!work*\nthread : p?ol # why\nprogram:*/app\n")
fuzz_target(gate_files_fuzz 30000 -max_len=300 -seed_inputs=${gate_seed}.json,${gate_seed}.txt)
