# ctest runs this for tsdf_add_suite(), with program, suite, prefix and options set.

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
  string(REGEX REPLACE "[^A-Za-z0-9._-]" "_" page "${prefix}${name}.html")
  add_test("${prefix}${name}" "${program}" test "${suite}" --report "${page}" ${options} -- "${name}")
endforeach()
