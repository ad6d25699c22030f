file(GLOB targets CONFIGURE_DEPENDS *.cc)
file(GLOB support CONFIGURE_DEPENDS support/*.cc)
set(root KEYBELL_ROOT="${PROJECT_SOURCE_DIR}")

# Every target is a unit test too.
add_library(fuzz-tests OBJECT ${targets} ${support} drivers/seeded.cc)
target_include_directories(fuzz-tests PRIVATE . ../unit)
target_compile_definitions(fuzz-tests PRIVATE ${root})
target_compile_options(fuzz-tests PRIVATE -O0)
target_link_libraries(fuzz-tests PRIVATE keybell-dependencies)

# Other builds only list this, so that it is linted.
add_library(fuzz-driver STATIC EXCLUDE_FROM_ALL drivers/libfuzzer.cc)
target_include_directories(fuzz-driver PUBLIC . ../unit)
target_link_libraries(fuzz-driver PUBLIC keybell)
if(NOT KEYBELL_FUZZ)
  return()
endif()

file(GLOB unit_support CONFIGURE_DEPENDS ../unit/support/*.cc)
target_sources(fuzz-driver PRIVATE ${support} ${unit_support})
target_compile_definitions(fuzz-driver PRIVATE ${root})
find_package(GTest REQUIRED)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE fuzz-driver GTest::gmock)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()
