# tsdf_add_suite(suite.yaml [PROGRAM path] [PREFIX text] [DATA_VARIABLE name]
#                [OPTIONS --backend cpu ...])
#
# Makes each case of a suite a CTest test, called PREFIX and its name; the default prefix is the
# file's stem and a dot. The cases are listed each time that ctest runs, so a new one needs no new
# configure. A test leaves a page with its result in the current build folder. The program is
# tsdf::fuse by default, or else the tsdf_fuse on PATH. DATA_VARIABLE names an environment variable with the
# folder for --data; where ctest runs without it, the tests skip.
function(tsdf_add_suite suite)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;PREFIX;DATA_VARIABLE" OPTIONS)
  cmake_path(ABSOLUTE_PATH suite NORMALIZE)
  cmake_path(GET suite STEM stem)
  if(NOT DEFINED arg_PREFIX)
    set(arg_PREFIX "${stem}.")
  endif()
  if(NOT arg_PROGRAM AND TARGET tsdf::fuse)
    set(arg_PROGRAM "$<TARGET_FILE:tsdf::fuse>")
  elseif(NOT arg_PROGRAM)
    find_program(TSDF_FUSE tsdf_fuse REQUIRED)
    set(arg_PROGRAM "${TSDF_FUSE}")
  endif()

  string(MD5 key "${suite} ${arg_PREFIX}")
  set(script "${CMAKE_CURRENT_BINARY_DIR}/tsdf_suite_${key}")
  file(GENERATE OUTPUT "${script}_$<CONFIG>.cmake" CONTENT "
set(program [==[${arg_PROGRAM}]==])
set(suite [==[${suite}]==])
set(prefix [==[${arg_PREFIX}]==])
set(options [==[${arg_OPTIONS}]==])
set(data_variable [==[${arg_DATA_VARIABLE}]==])
set(cmake [==[${CMAKE_COMMAND}]==])
include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/suite_cases.cmake]==])
")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(configuration "${CMAKE_BUILD_TYPE}")
  if(has_configurations)
    set(configuration "\${CTEST_CONFIGURATION_TYPE}")
  endif()
  file(WRITE "${script}.cmake" "include(\"${script}_${configuration}.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}.cmake")
endfunction()
