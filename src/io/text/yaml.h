#pragma once

// Every YAML file is read through here, so that the same limits hold for all.

#include <yaml-cpp/yaml.h>

#include "base/text.h"

namespace tsdf {

/// Both limits count an alias as a copy of what it repeats. Keys, lists and maps are values too.
constexpr size_t kMostYamlBytes = size_t{8} << 20;
constexpr size_t kMostYamlValues = 200'000;

/// As readText(), but a file over the limit is refused unread, and an empty one is allowed.
std::string readYamlText(const Path& file);

/// Throws InputError unless the text is one valid document within the limits. No node of the result
/// holds itself.
YAML::Node parseYaml(const std::string& text, const Path& file);

/// "suite.yaml, line 3"
std::string placeOf(const YAML::Node& node, const Path& file);

/// Replaces the hexadecimal digits of the scalar whose mark is at `offset` by as many others. No
/// other byte of the file changes, whatever its encoding and line ends. Returns false, and writes
/// nothing, unless the scalar is spelled `old_digits`, in either case.
[[nodiscard]] bool replaceDigitsInYaml(const Path& file, size_t offset, std::string_view old_digits,
                                       std::string_view new_digits);

}  // namespace tsdf
