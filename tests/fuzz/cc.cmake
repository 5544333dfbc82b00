fuzz_target(rules_fuzz 100000 -max_len=256 -seed_inputs=${PROJECT_SOURCE_DIR}/tests/programs/cc/every.rules)
if(GRAPNEL_FUZZ)
  target_link_libraries(rules_fuzz PRIVATE grapnel_rules)
endif()
