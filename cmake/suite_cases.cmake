# ctest runs this for tsdf_add_suite(), with program, suite, prefix, options, data_variable and cmake
# set.

set(lacks_data OFF)
if(data_variable AND "$ENV{${data_variable}}" STREQUAL "")
  set(lacks_data ON)
elseif(data_variable)
  list(APPEND options --data "$ENV{${data_variable}}")
endif()

execute_process(COMMAND "${program}" test "${suite}" --list --json
                OUTPUT_VARIABLE listing RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0)
  # This test fails, and shows why the suite cannot be read.
  add_test("${prefix}suite" "${program}" test "${suite}" --list)
  return()
endif()

string(JSON count LENGTH "${listing}" names)
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON name GET "${listing}" names ${index})
  if(lacks_data)
    add_test("${prefix}${name}" "${cmake}" -E echo "${data_variable} is not set")
    set_tests_properties("${prefix}${name}" PROPERTIES SKIP_REGULAR_EXPRESSION "is not set")
    continue()
  endif()
  string(REGEX REPLACE "[^A-Za-z0-9._-]" "_" page "${prefix}${name}.html")
  add_test("${prefix}${name}" "${program}" test "${suite}" --report "${page}" ${options} -- "${name}")
endforeach()
