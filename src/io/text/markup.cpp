#include "io/text/markup.h"

#include <yaml-cpp/binary.h>

#include "io/text/json.h"

namespace tsdf {

std::string markupText(const std::string& text) {
  constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
  // The JSON library replaces what is not UTF-8.
  const std::string valid = Json::parse(jsonText(text));
  std::string xml;
  for (const char letter : valid) {
    if (std::string_view("<>&\"\n\t").find(letter) != std::string_view::npos) {
      xml += concat("&#", static_cast<int>(letter), ";");
    } else if (static_cast<uint8_t>(letter) < ' ') {
      xml += kReplacement;
    } else {
      xml += letter;
    }
    if (xml.ends_with("\xEF\xBF\xBE") || xml.ends_with("\xEF\xBF\xBF"))
      xml.back() = kReplacement.back();
  }
  return xml;
}

std::string base64Of(std::string_view bytes) {
  return YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace tsdf
