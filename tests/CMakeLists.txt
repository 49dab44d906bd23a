find_package(GTest CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
include(GoogleTest)

add_executable(tsdf_tests
  support/mesh_facts.cpp
  support/program.cpp
  support/scenes.cpp
  support/testing.cpp
  cloud_input_test.cpp
  command_line_test.cpp
  depth_fusion_test.cpp
  depth_oracle_test.cpp
  image_test.cpp
  mesher_test.cpp
  pose_test.cpp
  regression_test.cpp
  scan_fusion_test.cpp
  volume_file_test.cpp)
tsdf_configure_target(tsdf_tests)
target_include_directories(tsdf_tests PRIVATE .)
target_link_libraries(tsdf_tests PRIVATE tsdf::cli GTest::gtest_main Eigen3::Eigen tsdf_found::deflate)
add_dependencies(tsdf_tests tsdf_modules)
set_property(SOURCE support/testing.cpp PROPERTY
  COMPILE_DEFINITIONS TSDF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(NOT MSVC)
  # Optimising test bodies fully would take longer than running them.
  target_compile_options(tsdf_tests PRIVATE -O1)
endif()
gtest_discover_tests(tsdf_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(TSDF_HAVE_CUDA AND CMAKE_EXPORT_COMPILE_COMMANDS)
  add_test(NAME Build.NvccSeesNoHostLibrary
    COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${CMAKE_BINARY_DIR} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_nvcc_inputs.cmake)
endif()
