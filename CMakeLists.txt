cmake_minimum_required(VERSION 3.25)
project(silt VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")

set(SILT_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")
option(SILT_TESTS "Build the unit tests" OFF)

add_compile_definitions(_GNU_SOURCE SILT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -fno-strict-aliasing)
# The same objects make the command and the libraries. Only what silt.h declares is visible from outside.
add_compile_options(-fPIC -fvisibility=hidden -fno-semantic-interposition)
if(SILT_SANITIZE)
  add_compile_options(-O1 -g -fno-omit-frame-pointer -fsanitize=${SILT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SILT_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(SILT_PACKAGES libxxhash libzstd zlib libpcre2-8 libutf8proc nettle)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET ${SILT_PACKAGES})

# RocksDB is loaded when it is first needed, by the name that linking would have recorded.
find_library(ROCKSDB_LIBRARY librocksdb.so REQUIRED)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ROCKSDB_LIBRARY} OUTPUT_VARIABLE rocksdb_headers COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "SONAME +([^\n]+)" rocksdb_soname_line "${rocksdb_headers}")
set_source_files_properties(src/kv/rocks.c PROPERTIES COMPILE_DEFINITIONS SILT_ROCKSDB_SONAME="${CMAKE_MATCH_1}")

file(GLOB_RECURSE ENGINE_SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER ENGINE_SOURCES EXCLUDE REGEX "/src/cli/")
add_library(engine STATIC ${ENGINE_SOURCES})
target_include_directories(engine PUBLIC src include)
target_link_libraries(engine PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
if(CLI_SOURCES)
  add_executable(silt ${CLI_SOURCES})
  target_link_libraries(silt PRIVATE engine)
endif()

add_executable(history_client EXCLUDE_FROM_ALL bench/history_client.c)
target_link_libraries(history_client PRIVATE engine)

include(cmake/library.cmake)

if(SILT_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB UNIT_TESTS CONFIGURE_DEPENDS tests/unit/*_test.c)
  foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE engine PkgConfig::CMOCKA)
    target_compile_definitions(${name} PRIVATE SILT_TESTS_FOLDER="${CMAKE_SOURCE_DIR}/tests")
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
