#include "io/text/json.h"

#include <cmath>

#include "io/text/text_file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr std::string_view kNotFinite = "NaN";

/// Python writes NaN and Infinity, which JSON lacks. They become a string that numbersIn() knows.
std::string withNonFiniteQuoted(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    size_t word_length = 0;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) word_length = word.size();
    }
    if (text[0] == '"') in_string = !in_string;
    const std::string_view piece = text.substr(0, in_string && text[0] == '\\' ? 2 : 1);
    result += word_length > 0 ? concat('"', kNotFinite, '"') : std::string(piece);
    text.remove_prefix(std::max(word_length, piece.size()));
  }
  return result;
}

}  // namespace

void readJson(const Path& file, const std::function<void(const Json&)>& read) {
  parseJson(readText(file), toText(file), read);
}

void parseJson(std::string_view text, const std::string& where,
               const std::function<void(const Json&)>& read) {
  // Copying a value recurses, so a file must not choose the depth.
  const auto limit_nesting = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth <= 64) return true;
    throw InputError(
        concat(where, ": the JSON is nested too deeply. Check that it is the right file."));
  };
  try {
    read(Json::parse(withNonFiniteQuoted(text), limit_nesting, true, true));
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError(concat(where, ": the JSON cannot be read: ",
                            what.substr(what.find("] ") + 2, 200), ". Correct it there."));
  }
}

const Json* findKey(const Json& json, const std::string& key) {
  const auto found = json.find(key);
  return found != json.end() && !found->is_null() ? &*found : nullptr;
}

std::vector<double> numbersIn(const Json& json) {
  if (json.is_string() && json.get<std::string>() == kNotFinite) return {std::nan("")};
  if (!json.is_array()) return {json.get<double>()};
  std::vector<double> all;
  for (const Json& item : json) std::ranges::copy(numbersIn(item), std::back_inserter(all));
  return all;
}

}  // namespace tsdf
