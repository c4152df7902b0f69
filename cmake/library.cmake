# libsilt, shared and static, from the objects of the command; and what `cmake --install` installs.
include(GNUInstallDirs)

# Until 1.0 a minor release may change the layout of silt.h's structs.
add_library(silt_shared SHARED $<TARGET_OBJECTS:engine>)
set_target_properties(silt_shared PROPERTIES OUTPUT_NAME silt VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(silt_shared PRIVATE PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})
# GCC leaves the resolvers of vectorised functions visible, so hidden visibility alone would not do.
target_link_options(silt_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)

# One object in which Silt's own names are local, so that they cannot clash with a program's.
add_custom_command(OUTPUT whole.o DEPENDS engine VERBATIM
                   COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:engine> -o whole.o
                   COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=silt_* whole.o)
add_library(silt_static STATIC ${CMAKE_BINARY_DIR}/whole.o)
set_target_properties(silt_static PROPERTIES OUTPUT_NAME silt LINKER_LANGUAGE C)

add_custom_target(installable DEPENDS silt silt_shared silt_static)

# The file finds the prefix from its own place, so that the prefix can be chosen when installing.
file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pc ${prefix_from_pc})
list(JOIN SILT_PACKAGES " " required_packages)
configure_file(${CMAKE_CURRENT_LIST_DIR}/silt.pc.in silt.pc @ONLY)

install(TARGETS silt silt_shared silt_static)
install(FILES include/silt.h TYPE INCLUDE)
install(FILES ${CMAKE_BINARY_DIR}/silt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
