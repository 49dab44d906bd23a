#pragma once

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "rules/vec3.h"

namespace tsdf {

/// Keys keep the order in which they were set. Set them one by one: with JSON_DIAGNOSTICS, the
/// library's update() leaves stale pointers to parents, and fails its own assertion.
using Json = nlohmann::ordered_json;

// NOLINTNEXTLINE(readability-identifier-naming): the library looks for this name.
inline void to_json(Json& json, Double3 vector) { json = {vector.x, vector.y, vector.z}; }

/// Bytes that are not UTF-8, as in some file names, become U+FFFD.
inline std::string jsonText(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

/// Parses a file and passes it to `read`. Bad syntax, and a missing key or a wrong type that `read`
/// meets, throw InputError with the file and the place in it.
void readJson(const Path& file, const std::function<void(const Json&)>& read);
/// The same for a text in memory.
void parseJson(std::string_view text, const std::string& where,
               const std::function<void(const Json&)>& read);
/// Returns null if `json` is no object, or has no such key, or has null there.
const Json* findKey(const Json& json, const std::string& key);
/// All the numbers of nested lists, in order.
std::vector<double> numbersIn(const Json& json);

}  // namespace tsdf
