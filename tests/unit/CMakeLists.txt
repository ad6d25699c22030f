find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cc)
add_executable(keybell-tests ${test_sources})
target_include_directories(keybell-tests PRIVATE .)
target_link_libraries(keybell-tests PRIVATE keybell fuzz-tests GTest::gmock GTest::gtest_main
                      rapidcheck)
# Optimising the test bodies would triple their build time and gain nothing.
target_compile_options(keybell-tests PRIVATE -O0)
gtest_discover_tests(keybell-tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
set_source_files_properties(rdb_test.cc PROPERTIES
                            COMPILE_DEFINITIONS KEYBELL_ROOT="${PROJECT_SOURCE_DIR}")
set_source_files_properties(notifications_test.cc PROPERTIES
                            COMPILE_DEFINITIONS KEYBELL_DOCS="${PROJECT_SOURCE_DIR}/docs")
