# Writes tsdf_fuse.1.gz in the current folder, from what the program's --help says.
#   cmake -DPROGRAM=... -DVERSION=... -P write_man_page.cmake
cmake_minimum_required(VERSION 3.25...4.1)

# Adds a command to `synopsis` and `commands`. The one that fuses has no name.
function(describe name)
  execute_process(COMMAND ${PROGRAM} ${name} --help-all OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" help "${help}")
  string(REGEX REPLACE "\nOther commands[^\n]*(\n  [^\n]*)+\n" "" help "${help}")
  if(NOT help MATCHES "^Examples:\n(.*)\n\nUsage: tsdf_fuse ([^\n]*)\n  ([^\n]*)\n(.*)$")
    message(FATAL_ERROR "`tsdf_fuse ${name} --help` has a layout that this script does not know.")
  endif()
  set(examples "${CMAKE_MATCH_1}")
  set(usage "${CMAKE_MATCH_2}")
  set(summary "${CMAKE_MATCH_3}")
  set(options "${CMAKE_MATCH_4}")

  # Lines that were wrapped are joined. Then come the groups' titles, and the options.
  string(REGEX REPLACE " *\n    +" " " options "${options}")
  string(REGEX REPLACE "\n\n*([A-Z][^\n]*):" "\n.SS \"\\1\"" options "${options}")
  string(REGEX REPLACE "\n  (-.) \\[ (--[a-z-]+) \\]" "\n  \\1,\\\\~\\2" options "${options}")
  string(REGEX REPLACE "\n  (-[^ ]+)( [^ ]*) *" "\n.TP\n\\\\fB\\1\\\\fI\\2\\\\fR\n\\\\&" options
         "${options}")

  string(TOUPPER "${name}" title)
  if(name STREQUAL "")
    set(title FUSING)
  endif()
  string(STRIP "${options}" options)
  string(APPEND synopsis ".B tsdf_fuse\n${usage}\n.br\n")
  string(APPEND commands ".SH ${title}\n${summary}\n.PP\n.EX\n${examples}\n.EE\n${options}\n")
  return(PROPAGATE synopsis commands)
endfunction()

describe("")
execute_process(COMMAND ${PROGRAM} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "\nOther commands[^\n]*(\n  [^\n]*)+" list "${help}")
string(REGEX MATCHALL "\n  [a-z]+" names "${list}")
foreach(name IN LISTS names)
  string(STRIP "${name}" name)
  describe(${name})
endforeach()

foreach(text synopsis commands)
  # A plain hyphen may be printed as a dash, which no shell takes.
  string(REPLACE "-" "\\-" ${text} "${${text}}")
  string(STRIP "${${text}}" ${text})
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/tsdf_fuse.1.in tsdf_fuse.1 @ONLY)
file(ARCHIVE_CREATE OUTPUT tsdf_fuse.1.gz PATHS tsdf_fuse.1 FORMAT raw COMPRESSION GZip)
