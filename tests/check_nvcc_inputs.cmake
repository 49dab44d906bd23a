# Fails if nvcc was told of, or read, any library that must stay on the host's side.
#   cmake -DBUILD_DIR=... -DSOURCE_DIR=... -P check_nvcc_inputs.cmake

function(require_clean text what)
  # The checkout may itself lie in a folder with such a name.
  string(REPLACE "${BUILD_DIR}" "" text "${text}")
  string(REPLACE "${SOURCE_DIR}" "" text "${text}")
  string(TOLOWER "${text}" text)
  if(text MATCHES "[^ \n]*(pcl[-_/]|boost|vtk|opencv|eigen)[^ \n]*")
    message(FATAL_ERROR "${what} mentions ${CMAKE_MATCH_0}")
  endif()
endfunction()

file(READ ${BUILD_DIR}/compile_commands.json commands)
string(JSON count LENGTH "${commands}")
math(EXPR last "${count} - 1")
set(checked 0)
foreach(index RANGE ${last})
  string(JSON entry GET "${commands}" ${index})
  string(JSON file GET "${entry}" file)
  if(NOT file MATCHES "\\.cu$")
    continue()
  endif()
  string(JSON command GET "${entry}" command)
  string(JSON directory GET "${entry}" directory)
  require_clean("${command}" "The command for ${file}")

  # Ninja deletes dependency files once it has read them, so the same command makes them again.
  string(REGEX REPLACE " -o [^ ]+" "" command "${command}")
  string(REGEX REPLACE " (-c|\"?--generate-code=[^ ]+)" "" command "${command}")
  separate_arguments(command NATIVE_COMMAND "${command}")
  execute_process(COMMAND ${command} -M WORKING_DIRECTORY ${directory}
                  OUTPUT_VARIABLE dependencies COMMAND_ERROR_IS_FATAL ANY)
  if(NOT dependencies MATCHES "cuda_runtime\\.h")
    message(FATAL_ERROR "nvcc listed no dependencies for ${file}")
  endif()
  require_clean("${dependencies}" "The dependency file of ${file}")
  math(EXPR checked "${checked} + 1")
endforeach()

if(checked EQUAL 0)
  message(FATAL_ERROR "compile_commands.json lists no CUDA file")
endif()
message(STATUS "${checked} CUDA files are clean")
