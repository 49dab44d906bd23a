include(GoogleTest)

tsdf_add_library(test_support)
tsdf_add_sources(test_support support live_scene mesh_facts program recordings reference_integrator
  scenes testing tracked_paths)
target_include_directories(tsdf_test_support PUBLIC .)
target_link_libraries(tsdf_test_support PUBLIC tsdf::cli tsdf::run GTest::gtest_main)
target_compile_definitions(tsdf_test_support PRIVATE TSDF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(tsdf_test_support tsdf_modules)
if(NOT MSVC)
  # Optimising test bodies fully would take longer than running them.
  target_compile_options(tsdf_test_support PUBLIC -O1)
endif()

add_executable(tsdf_tests)
tsdf_add_group(tsdf_tests fusion
  block_key_test.cpp depth_fusion_test.cpp depth_oracle_test.cpp frame_stream_test.cpp
  mesher_test.cpp pose_test.cpp ray_cast_test.cpp region_test.cpp scan_fusion_test.cpp
  spill_test.cpp weighting_test.cpp)
tsdf_add_group(tsdf_tests surfaces
  crumb_test.cpp noise_test.cpp observations_test.cpp sensor_rule_test.cpp)
tsdf_add_group(tsdf_tests slam
  loop_test.cpp pose_finding_test.cpp slam_parts_test.cpp tracking_test.cpp)
tsdf_add_group(tsdf_tests surveys fixed_parts_test.cpp path_check_test.cpp)
tsdf_add_group(tsdf_tests live
  clearance_test.cpp following_test.cpp forgetting_test.cpp free_space_test.cpp)
tsdf_add_group(tsdf_tests maps occupancy_test.cpp)
tsdf_add_group(tsdf_tests inputs
  cloud_input_test.cpp file_content_test.cpp image_test.cpp layout_test.cpp sensor_test.cpp
  table_test.cpp)
tsdf_add_group(tsdf_tests commands
  command_line_test.cpp compare_test.cpp diagnosis_test.cpp merge_test.cpp
  mesh_tools_test.cpp message_test.cpp regression_test.cpp resume_test.cpp rule_revision_test.cpp
  shard_test.cpp suite_test.cpp volume_file_test.cpp yaml_test.cpp)
tsdf_add_group(tsdf_tests suites held_out_test.cpp suite_figures_test.cpp)
tsdf_add_group(tsdf_tests outputs kept_work_test.cpp lost_work_test.cpp outputs_test.cpp)
tsdf_add_group(tsdf_tests models
  closing_test.cpp evaluation_test.cpp model_file_test.cpp texture_test.cpp)
tsdf_add_group(tsdf_tests colors color_test.cpp)
tsdf_add_group(tsdf_tests objects clean_model_test.cpp object_test.cpp)
tsdf_configure_target(tsdf_tests)
target_link_libraries(tsdf_tests PRIVATE tsdf::test_support Eigen3::Eigen tsdf_found::deflate)
gtest_discover_tests(tsdf_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# The system's Python, which has Debian's packages, before any other on PATH.
find_program(TSDF_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME Interchange.OtherProgramsReadOurFiles
  COMMAND ${TSDF_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/interchange/interchange_test.py
          $<TARGET_FILE:tsdf_fuse>)
add_test(NAME Interchange.ABrowserShowsOurPage
  COMMAND ${TSDF_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/interchange/browser_test.py
          $<TARGET_FILE:tsdf_fuse>)
add_test(NAME Build.SourcesKeepTheirRules
  COMMAND ${TSDF_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/source_rules_test.py ${CMAKE_COMMAND})
if(LINUX AND TSDF_IS_GCC_FOR_X86 AND CMAKE_EXPORT_COMPILE_COMMANDS AND NOT TSDF_SANITIZE)
  add_test(NAME Build.NoFusedMultiplyAdd
    COMMAND ${TSDF_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/object_code_test.py ${CMAKE_BINARY_DIR})
  # It compiles on all cores.
  set_tests_properties(Build.NoFusedMultiplyAdd PROPERTIES LABELS build RUN_SERIAL ON)
endif()
set(large_runs Budget Checkpoint FullDisk)
set(programs $<TARGET_FILE:tsdf_fuse>)
if(TSDF_HAVE_MPI)
  list(APPEND large_runs Ranks)
  list(APPEND programs $<TARGET_FILE:tsdf_fuse_mpi> ${MPIEXEC_EXECUTABLE})
endif()
foreach(name ${large_runs})
  add_test(NAME LargeRuns.${name}
    COMMAND ${TSDF_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/large_runs/large_runs_test.py
            ${name} ${programs})
  # These hold resident memory against small budgets, and the address sanitizer multiplies it.
  if(TSDF_SANITIZE AND NOT name STREQUAL FullDisk)
    set_tests_properties(LargeRuns.${name} PROPERTIES DISABLED ON)
  elseif(TSDF_SANITIZE)
    set_tests_properties(LargeRuns.${name} PROPERTIES ENVIRONMENT TSDF_SANITIZE=1)
  endif()
endforeach()
tsdf_add_suite(../data/references/suite.yaml PREFIX References. OPTIONS --backend cpu)
tsdf_add_suite(accuracy/quick.yaml PREFIX Accuracy. DATA_VARIABLE TSDF_TEST_DATA)

if(TSDF_HAVE_CUDA AND CMAKE_EXPORT_COMPILE_COMMANDS)
  add_test(NAME Build.NvccSeesNoHostLibrary
    COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${CMAKE_BINARY_DIR} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_nvcc_inputs.cmake)
endif()
