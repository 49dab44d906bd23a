include(GoogleTest)

add_executable(tsdf_api_tests lifetime_test.cpp)
tsdf_add_group(tsdf_api_tests library
  inputs.cpp analysis_test.cpp argument_test.cpp budget_test.cpp frames_test.cpp model_test.cpp reading_test.cpp
  tracker_test.cpp)
tsdf_add_group(tsdf_api_tests pipeline pipeline_test.cpp source_test.cpp)
tsdf_configure_target(tsdf_api_tests)
target_link_libraries(tsdf_api_tests PRIVATE tsdf::volume tsdf::test_support TBB::tbb)
if(TSDF_HAVE_CUDA)
  target_sources(tsdf_api_tests PRIVATE device_memory_test.cpp)
  target_link_libraries(tsdf_api_tests PRIVATE CUDA::cudart_static)
  set_property(SOURCE lifetime_test.cpp PROPERTY COMPILE_DEFINITIONS TSDF_HAVE_CUDA)
endif()
gtest_discover_tests(tsdf_api_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# These two see only what a user sees: the public headers, as C++17.
function(tsdf_add_user_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tsdf::volume ${ARGN})
  set_target_properties(${name} PROPERTIES
    CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -O0 -Wall -Wextra -Wshadow)
  endif()
endfunction()

# A program of its own, since loading these libraries would slow every other test.
if(TSDF_HAVE_OPENCV AND TSDF_HAVE_PCL)
  tsdf_add_user_program(tsdf_adapter_tests adapter_test.cpp GTest::gtest_main opencv_core pcl_common)
  add_test(NAME Library.Adapters COMMAND tsdf_adapter_tests)
endif()

set(pages ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/library.md
  ${PROJECT_SOURCE_DIR}/docs/pipeline.md)
add_custom_command(OUTPUT snippets.cpp
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/extract_snippets.cmake
  DEPENDS ${pages} extract_snippets.cmake
  VERBATIM)
tsdf_add_user_program(tsdf_snippets ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp tsdf::pipeline)
# The modules are looked for beside a program.
set_property(TARGET tsdf_snippets PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(COPY ${PROJECT_SOURCE_DIR}/data/room DESTINATION data)
add_test(NAME Library.TheManualsSnippetsRun COMMAND tsdf_snippets)

# It uses the installation and the steps of tests/build.
if(TSDF_INSTALL AND NOT TSDF_SANITIZE)
  add_test(NAME Build.PackageSuitsAProjectWithoutCuda
    COMMAND ${CMAKE_COMMAND} -DCOMMON=${PROJECT_BINARY_DIR}/tests/build/common.cmake
            -DCONFIG=$<CONFIG> -P ${CMAKE_CURRENT_SOURCE_DIR}/package.cmake)
  set_tests_properties(Build.PackageSuitsAProjectWithoutCuda PROPERTIES
    LABELS build FIXTURES_REQUIRED prefix)
endif()
