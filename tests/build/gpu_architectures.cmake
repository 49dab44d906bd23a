cmake_minimum_required(VERSION 3.25...4.1)
include(${COMMON})
include(${source_dir}/cmake/gpu_architectures.cmake)

set(tools ${work_dir}/gpu_tools)
set(ENV{PATH} ${tools})

function(write_tool name script)
  file(WRITE ${tools}/${name} "#!/bin/sh\n${script}\n")
  file(CHMOD ${tools}/${name} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()

function(expect_architectures)
  tsdf_own_architectures(found ${tools}/nvcc)
  if(NOT found STREQUAL "${ARGN}")
    message(FATAL_ERROR "Expected the architectures '${ARGN}', not '${found}'.")
  endif()
endfunction()

write_tool(nvcc "printf 'sm_%s\\n' 61 75 86 90 120")

file(REMOVE ${tools}/nvidia-smi)
expect_architectures(75)
write_tool(nvidia-smi "echo 'NVML library version: 550.120'; exit 18")
expect_architectures(75)

write_tool(nvidia-smi "echo 9.0")
expect_architectures(90)
write_tool(nvidia-smi "echo 8.6; echo 12.0; echo 8.6")
expect_architectures(86 120)

# One GPU is older than we serve, and one is newer than nvcc.
write_tool(nvidia-smi "echo 6.1; echo 9.0")
expect_architectures(75 90)
write_tool(nvidia-smi "echo 13.0")
expect_architectures(75)
