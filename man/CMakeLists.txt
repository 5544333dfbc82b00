find_program(GRAPNEL_SCDOC scdoc REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.scd)
set(pages)
foreach(source ${sources})
  cmake_path(GET source STEM LAST_ONLY page)
  add_custom_command(OUTPUT ${page}
    COMMAND ${GRAPNEL_SCDOC} < ${source} > ${page}
    DEPENDS ${source})
  list(APPEND pages ${CMAKE_CURRENT_BINARY_DIR}/${page})
endforeach()
add_custom_target(grapnel_man ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
