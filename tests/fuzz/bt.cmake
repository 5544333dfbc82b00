set(stacks_seeds ${CMAKE_CURRENT_BINARY_DIR}/stacks_seeds)
fuzz_target(core_fuzz 10000 -seed_inputs=${stacks_seeds}/mapped,${stacks_seeds}/linked,${stacks_seeds}/mapped.zst,${stacks_seeds}/kernel)
fuzz_target(stub_fuzz 15000 -seed_inputs=${stacks_seeds}/replies,${stacks_seeds}/guest)
if(GRAPNEL_FUZZ)
  add_custom_command(OUTPUT ${stacks_seeds}/replies
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/stacks_seeds.py ${seed} ${stacks_seeds}
    DEPENDS stacks_seeds.py ${seed})
  add_custom_target(fuzz_stacks_seeds ALL DEPENDS ${stacks_seeds}/replies)
  add_dependencies(fuzz_stacks_seeds fuzz_seed)
endif()
