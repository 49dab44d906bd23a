#pragma once

#include <string>
#include <string_view>

namespace tsdf {

/// Text for an element or an attribute of XML or HTML. Bytes that are not UTF-8, and control
/// characters, become U+FFFD.
std::string markupText(const std::string& text);

std::string base64Of(std::string_view bytes);

}  // namespace tsdf
