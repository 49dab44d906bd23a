#pragma once

#include <array>
#include <string_view>

#include "base/message.h"
#include "tsdf/settings.h"

namespace tsdf {

/// Fills in the default truncation. Throws InputError for a bad voxel size or truncation.
VolumeSettings validated(VolumeSettings settings);

// The words of the command line, in the order of the enumerators.
constexpr std::array<std::string_view, 3> namesOf(BackendKind) { return {"auto", "cpu", "cuda"}; }
constexpr std::array<std::string_view, 2> namesOf(Weighting) { return {"constant", "sensor"}; }
constexpr std::array<std::string_view, 2> namesOf(CloudMethod) { return {"surface", "ray"}; }

template <typename Enum>
std::string nameOf(Enum value) {
  return std::string(namesOf(value).at(static_cast<size_t>(value)));
}

/// Throws InputError, starting with `where`, for an unknown word.
template <typename Enum>
Enum parseName(std::string_view word, const Message& where) {
  const auto names = namesOf(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == word) return static_cast<Enum>(i);
  }
  throw InputError(Message(where, ": '", word, "' is not known. Use one of: ",
                           join({names.begin(), names.end()}, ", "), "."));
}

}  // namespace tsdf
