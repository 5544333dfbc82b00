find_program(GRAPNEL_SCDOC scdoc REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.scd)
set(pages)
foreach(source ${sources})
  cmake_path(GET source STEM LAST_ONLY page)
  add_custom_command(OUTPUT ${page}
    COMMAND ${GRAPNEL_SCDOC} < ${source} > ${page}
    DEPENDS ${source})
  list(APPEND pages ${page})
  string(REGEX MATCH "[0-9]$" section ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
add_custom_target(grapnel_man ALL DEPENDS ${pages})

function(grapnel_man_alias name section page)
  file(CONFIGURE OUTPUT ${name}.${section} CONTENT ".so man${section}/${page}.${section}\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()
grapnel_man_alias(grapnel-addr2line 1 grapnel-sym)

# Each public function leads to its library's page.
foreach(header unwind hook threads symbols target report)
  set(page libgrapnel-inspect)
  if(header MATCHES "unwind|hook|threads")
    set(page libgrapnel)
  endif()
  file(STRINGS ${PROJECT_SOURCE_DIR}/include/grapnel/${header}.h lines REGEX "^GRAPNEL_EXPORT ")
  string(REGEX MATCHALL "grapnel_[a-z_]+\\(" functions "${lines}")
  foreach(function ${functions})
    string(REPLACE "(" "" function ${function})
    grapnel_man_alias(${function} 3 ${page})
  endforeach()
endforeach()
