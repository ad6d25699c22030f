# The generator takes only these files from the server, so it builds in seconds and on its own.
set(base clock.cc numbers.cc result.cc)
list(TRANSFORM base PREPEND ${PROJECT_SOURCE_DIR}/src/base/)
file(GLOB load CONFIGURE_DEPENDS load/*.cc)

add_executable(keybell-load ${load} ${base})
target_include_directories(keybell-load PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(keybell-load PRIVATE fmt::fmt OpenSSL::SSL)
set_target_properties(keybell-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
