# pip builds this folder through pyproject.toml. In a build tree, as scripts/test makes it, the
# package is in python/, and ctest tests it. Only the install component `python` holds it, which
# `cmake --install` and CPack leave out.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET HINTS ${nanobind_folder})
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "TSDF_BUILD_PYTHON is ON, but ${Python_EXECUTABLE} has no nanobind. Install "
                      "it with pip, or set Python_EXECUTABLE to a Python that has it.")
endif()
set(Python_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tsdf_fuse)

nanobind_add_module(tsdf_python NB_SUPPRESS_WARNINGS NB_DOMAIN tsdf_fuse
  src/analysis.cpp
  src/calls.cpp
  src/images.cpp
  src/keywords.cpp
  src/live.cpp
  src/meshes.cpp
  src/native.cpp
  src/suites.cpp)
tsdf_configure_target(tsdf_python)
# The empty expression keeps Visual Studio from adding a folder for each configuration.
set_target_properties(tsdf_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package}$<0:>)
target_link_libraries(tsdf_python PRIVATE tsdf::pipeline)
# The process may hold another CUDA runtime, such as PyTorch's, and the two must not mix.
target_link_options(tsdf_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

foreach(file __init__.py _analysis.py _arrays.py _errors.py _frames.py _fuse.py
    _keyword_types.py _live.py _meshes.py _native.pyi _options.py _results.py _sensors.py
    _suites.py _tracker.py _volume.py py.typed)
  configure_file(tsdf_fuse/${file} ${package}/${file} COPYONLY)
endforeach()


# Type checkers learn the functions' keywords from this stub.
add_custom_command(TARGET tsdf_python POST_BUILD
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_keyword_types.py ${package}
  VERBATIM)
install(FILES ${package}/_keyword_types.pyi DESTINATION tsdf_fuse COMPONENT python EXCLUDE_FROM_ALL)
# The modules for file formats are looked for beside the library.
foreach(module IN LISTS TSDF_MODULES)
  add_custom_command(OUTPUT ${package}/${module}.module
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${module}> ${package}/${module}.module
    DEPENDS ${module} VERBATIM)
  target_sources(tsdf_python PRIVATE ${package}/${module}.module)
endforeach()

install(TARGETS tsdf_python ${TSDF_MODULES}
        LIBRARY DESTINATION tsdf_fuse COMPONENT python EXCLUDE_FROM_ALL)
if(TSDF_BUILD_PROGRAM)
  install(TARGETS tsdf_fuse RUNTIME DESTINATION tsdf_fuse COMPONENT python EXCLUDE_FROM_ALL)
  install(FILES tsdf_fuse_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endif()
