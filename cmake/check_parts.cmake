# Fails if a source file includes a header of a part that comes after its own.
#   cmake -DROOT=. -DPARTS=base;rules -P check_parts.cmake

cmake_minimum_required(VERSION 3.25...4.1)

function(require_includes_within folder allowed)
  file(GLOB_RECURSE files ${folder}/*.h ${folder}/*.cpp ${folder}/*.cu ${folder}/*.cuh)
  foreach(file IN LISTS files)
    file(STRINGS ${file} lines REGEX "^#include \"[a-z]+/")
    foreach(line IN LISTS lines)
      string(REGEX MATCH "\"([a-z]+)/" ignored ${line})
      if(CMAKE_MATCH_1 IN_LIST PARTS AND NOT CMAKE_MATCH_1 IN_LIST allowed)
        message(SEND_ERROR "${file}: ${line}\nIts part may include only: ${allowed}")
      endif()
    endforeach()
  endforeach()
endfunction()

file(GLOB folders LIST_DIRECTORIES true RELATIVE ${ROOT}/src ${ROOT}/src/*)
list(REMOVE_ITEM folders ${PARTS} CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "^[.]")
if(folders)
  message(SEND_ERROR "src/${folders} is none of the parts that src/CMakeLists.txt lists.")
endif()

set(lower "")
foreach(part IN LISTS PARTS)
  list(APPEND lower ${part})
  if(NOT part STREQUAL "apps")
    require_includes_within(${ROOT}/src/${part} "${lower}")
  endif()
endforeach()
require_includes_within(${ROOT}/cuda "base;rules")
# The front ends have only the public headers, and their own.
require_includes_within(${ROOT}/src/apps apps)
require_includes_within(${ROOT}/python/src "")
