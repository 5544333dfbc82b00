set(seed ${CMAKE_CURRENT_BINARY_DIR}/seed.so)
add_custom_command(OUTPUT ${seed}
  COMMAND ${CMAKE_C_COMPILER} -O2 -fPIC -shared -nostdlib ${CMAKE_CURRENT_SOURCE_DIR}/seed.c -o ${seed} -T ${CMAKE_CURRENT_SOURCE_DIR}/seed.ld
          -Wl,-n,-e,call_back,-Bsymbolic,--build-id,--default-symver
  DEPENDS seed.c seed.ld)
add_custom_target(fuzz_seed ALL DEPENDS ${seed})

function(fuzz_target name runs)
  if(NOT GRAPNEL_FUZZ)
    add_library(${name} OBJECT ${name}.c) # still compiled, for the warnings
    return()
  endif()
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE grapnel_core grapnel_outside Zydis)
  add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=${runs} -timeout=10 ${ARGN})
endfunction()
fuzz_target(cfi_fuzz 300000 -max_len=256)
fuzz_target(code_fuzz 100000 -max_len=256)
fuzz_target(image_fuzz 100000 -seed_inputs=${seed})
fuzz_target(patch_fuzz 300000 -max_len=256)
fuzz_target(program_fuzz 50000 -seed_inputs=${seed})
fuzz_target(recording_fuzz 20000 -max_len=96 -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/site_without_frames.bin)

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/words_seed "12\n4K\n1.5ms\nexported+0x4/0x20\n-flto=thin\n-masm=intel\n-o\napp\nconftest.c\n")
fuzz_target(words_fuzz 30000 -max_len=128 -seed_inputs=${CMAKE_CURRENT_BINARY_DIR}/words_seed)
target_compile_definitions(words_fuzz PRIVATE SEED="${seed}")
if(GRAPNEL_FUZZ)
  set(src ${PROJECT_SOURCE_DIR}/src)
  target_sources(words_fuzz PRIVATE ${src}/cli/quantities.c ${src}/compiler/driver/clang_line.c ${src}/compiler/driver/child.c)
endif()

fuzz_target(proc_fuzz 20000 -max_len=2048 -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/proc_seed.txt)
target_link_options(proc_fuzz PRIVATE LINKER:--wrap=fopen,--wrap=directory_next_number)

set(symbol_seeds ${CMAKE_CURRENT_BINARY_DIR}/symbol_seeds)
set(elf_seeds gcc5 gcc3 clang5 zlib zdebug zstd mini package4 package5 object dwz)
list(TRANSFORM elf_seeds PREPEND ${symbol_seeds}/)
list(JOIN elf_seeds , elf_seeds)
fuzz_target(perf_map_fuzz 20000 -max_len=1024 -seed_inputs=${symbol_seeds}/perf-map)
fuzz_target(symbols_fuzz 20000 -seed_inputs=${elf_seeds})
if(GRAPNEL_FUZZ)
  set(seed_source ${PROJECT_SOURCE_DIR}/tests/programs/inlined.c)
  add_custom_command(OUTPUT ${symbol_seeds}/perf-map
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbol_seeds.sh ${seed_source} ${symbol_seeds}
    DEPENDS symbol_seeds.sh ${seed_source})
  add_custom_target(fuzz_symbol_seeds ALL DEPENDS ${symbol_seeds}/perf-map)
endif()

file(GLOB topics CONFIGURE_DEPENDS *.cmake)
foreach(topic ${topics})
  include(${topic})
endforeach()
