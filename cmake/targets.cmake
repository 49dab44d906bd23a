set(TSDF_IS_GCC_FOR_X86 OFF)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(TSDF_IS_GCC_FOR_X86 ON)
endif()

# Settings are per target, so nothing leaks into nvcc's command line or into a parent project.
function(tsdf_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON
    INSTALL_RPATH_USE_LINK_PATH ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

  # Equal bits need every operation rounded on its own: no fused multiply-adds, no fast math.
  if(MSVC)
    set(cxx /W4 /fp:precise /utf-8 /permissive-)
    set(cuda --fmad=false -Xcompiler=/fp:precise)
    set(cxx_errors /WX)
    target_compile_definitions(${target} PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/packaging/utf8.manifest)
    endif()
  else()
    set(cxx -Wall -Wextra -Wshadow -fno-fast-math -ffp-contract=off -fno-math-errno
            -fno-semantic-interposition)
    # A debug build may have -G, which nvcc does not take together with -lineinfo.
    set(cuda --fmad=false $<$<NOT:$<CONFIG:Debug>>:-lineinfo>
             -Xcompiler=-Wall,-Wextra,-ffp-contract=off)
    set(cxx_errors -Werror)
  endif()
  if(TSDF_IS_GCC_FOR_X86)
    # GCC 12's vectoriser fuses in spite of -ffp-contract=off, so a user's -march must not give it
    # the instructions. Highway's loops choose their own instruction sets, and keep AVX-512.
    list(APPEND cxx -mno-fma -mno-fma4 -mno-avx512f)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # It fires inside std::string for any short assignment (GCC bug 105329).
    list(APPEND cxx -Wno-restrict)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
    # It notes, at each std::pair of floats, that GCC 9 passed them differently.
    list(APPEND cxx -Wno-psabi)
  endif()
  if(TSDF_WARNINGS_AS_ERRORS)
    list(APPEND cxx ${cxx_errors})
    list(APPEND cuda --Werror=all-warnings)
  endif()
  if(TSDF_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    list(APPEND cxx ${sanitizers} -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC ${sanitizers})
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${cxx}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
endfunction()

# tsdf_add_library(core) makes the static library tsdf::core.
function(tsdf_add_library name)
  add_library(tsdf_${name} STATIC ${ARGN})
  add_library(tsdf::${name} ALIAS tsdf_${name})
  tsdf_configure_target(tsdf_${name})
endfunction()

# tsdf_add_group(target name a.cpp b.cpp) adds sources that are compiled as one. Most of a file's
# time goes into its headers, so this halves a build. -DCMAKE_UNITY_BUILD=OFF keeps them apart.
function(tsdf_add_group target name)
  target_sources(${target} PRIVATE ${ARGN})
  string(MAKE_C_IDENTIFIER ${name} group)
  set_property(SOURCE ${ARGN} PROPERTY UNITY_GROUP ${group})
  set_property(TARGET ${target} PROPERTY UNITY_BUILD_MODE GROUP)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_property(TARGET ${target} PROPERTY UNITY_BUILD ON)
  endif()
endfunction()

# tsdf_add_sources(core mesh a b APART c) adds mesh/a.cpp, mesh/b.cpp and mesh/c.cpp to tsdf::core.
# Those after APART are compiled alone: they set macros for their headers, or include themselves.
function(tsdf_add_sources name folder)
  cmake_parse_arguments(PARSE_ARGV 2 units "" "" APART)
  list(TRANSFORM units_UNPARSED_ARGUMENTS REPLACE ".+" "${folder}/\\0.cpp" OUTPUT_VARIABLE joined)
  # A folder may be named more than once, for groups whose private names would clash.
  list(GET joined 0 first)
  string(REPLACE .cpp "" group ${first})
  tsdf_add_group(tsdf_${name} ${group} ${joined})
  foreach(unit IN LISTS units_APART)
    target_sources(tsdf_${name} PRIVATE ${folder}/${unit}.cpp)
  endforeach()
endfunction()
