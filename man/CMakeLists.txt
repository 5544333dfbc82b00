find_program(GRAPNEL_SCDOC scdoc REQUIRED)

set(pages)
foreach(page grapnel.1 grapnel-threads.1)
  add_custom_command(OUTPUT ${page}
    COMMAND ${GRAPNEL_SCDOC} < ${CMAKE_CURRENT_SOURCE_DIR}/${page}.scd > ${page}
    DEPENDS ${page}.scd)
  list(APPEND pages ${CMAKE_CURRENT_BINARY_DIR}/${page})
endforeach()
add_custom_target(grapnel_man ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
