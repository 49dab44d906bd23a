# tsdf_embed(target header kName file) makes embedded/<header>.h, in which tsdf::embedded::kName is
# the text of that file.
function(tsdf_embed target header name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE ".." "'\\\\x\\0'," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${header}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace tsdf::embedded {
inline constexpr char @name@Bytes[] = {@bytes@};
inline constexpr std::string_view @name@(@name@Bytes, sizeof @name@Bytes);
}
]])
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
