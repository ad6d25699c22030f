cmake_minimum_required(VERSION 3.22)
project(keybell VERSION 0.3.2 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(KEYBELL_SANITIZE "Build with ASan and UBSan, on the system's allocator" OFF)
option(KEYBELL_TSAN "Build with ThreadSanitizer, on the system's allocator" OFF)
option(KEYBELL_FUZZ "Define the libFuzzer targets, which need clang" OFF)
option(BUILD_TESTING "Define the test targets" ON)

# A script makes many short calls into LuaJIT's library. And copying a small struct in vectors
# stalls, since its fields have only just been written one by one.
add_compile_options("$<$<CONFIG:Release>:-fno-plt;-fno-tree-slp-vectorize>")

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(KEYBELL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(KEYBELL_SANITIZE _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(KEYBELL_TSAN)
  add_compile_options(-fsanitize=thread)
  add_compile_definitions(KEYBELL_SANITIZE)
  add_link_options(-fsanitize=thread)
endif()
if(KEYBELL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(luajit REQUIRED IMPORTED_TARGET luajit)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(keybell-dependencies INTERFACE)
target_include_directories(keybell-dependencies INTERFACE src)
target_link_libraries(keybell-dependencies INTERFACE Boost::headers fmt::fmt Threads::Threads
                      PkgConfig::libuv PkgConfig::xxhash PkgConfig::isal PkgConfig::lzf
                      PkgConfig::luajit PkgConfig::systemd OpenSSL::SSL)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
add_library(keybell STATIC ${sources})
target_link_libraries(keybell PUBLIC keybell-dependencies)
set_source_files_properties(src/base/version.cc PROPERTIES COMPILE_DEFINITIONS
                            KEYBELL_VERSION="${PROJECT_VERSION}")
# Clang and GCC name fmt 9's vformat_to differently, so the system's library lacks clang's.
set_source_files_properties(src/base/log.cc PROPERTIES COMPILE_DEFINITIONS
                            $<$<CXX_COMPILER_ID:Clang>:FMT_HEADER_ONLY>)
if(KEYBELL_TSAN)
  # Unoptimised, a file's time goes mostly to these. The other builds notice a missing #include.
  target_precompile_headers(keybell PRIVATE <algorithm> <array> <bitset> <cmath> <deque>
                            <functional> <list> <map> <memory> <memory_resource> <optional> <set>
                            <span> <string> <unordered_map> <vector> <fmt/core.h>)
  # The kernel's header that it needs clashes with the C library's.
  set_source_files_properties(src/base/priority.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
elseif(NOT KEYBELL_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(keybell PUBLIC PkgConfig::jemalloc)
endif()

include(src/http/console_files.cmake)

add_executable(keybell-server src/app/server_main.cc)
target_link_libraries(keybell-server PRIVATE keybell)

add_subdirectory(bench)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
endif()
