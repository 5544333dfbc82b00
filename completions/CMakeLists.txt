set(GRAPNEL_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "Where zsh looks for completions")

# Each shell loads one file, so the part that they share is put into both.
file(READ suggest.sh suggest)
string(REGEX REPLACE "^# shellcheck[^\n]*\n# " "" suggest "${suggest}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS suggest.sh)
configure_file(grapnel.bash grapnel @ONLY)
configure_file(grapnel.zsh _grapnel @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/grapnel DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_grapnel DESTINATION ${GRAPNEL_ZSH_DIR})
