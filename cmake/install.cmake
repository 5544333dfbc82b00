# Every installed file finds the others by a relative path, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS grapnel_command)
install(PROGRAMS ${GRAPNEL_BUILD_BIN_DIR}/grapnel-addr2line TYPE BIN)
install(TARGETS grapnel_agent grapnel_tracing_agent grapnel_witness DESTINATION ${GRAPNEL_PRIVATE_DIR})
install(TARGETS grapnel_library grapnel_library_static grapnel_inspect grapnel_inspect_static EXPORT grapnel)
install(DIRECTORY include/grapnel TYPE INCLUDE)
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/grapnel) # it may be the parent's, with its own README
endif()
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md packages.txt TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/grapnel)
install(EXPORT grapnel NAMESPACE grapnel:: FILE grapnel-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/grapnel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/grapnel-config-version.cmake DESTINATION ${package_dir})

function(grapnel_pkg_config name description private_libraries private_packages)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
grapnel_pkg_config(grapnel "Hook functions and capture stacks in the running process" -Wl,--eh-frame-hdr "")
grapnel_pkg_config(grapnel-inspect "Name addresses, read stacks and write thread reports" ""
                   "libdw libelf libdeflate libzstd liblzma jansson")
