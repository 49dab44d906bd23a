#pragma once

#include "cli/command.h"

namespace tsdf {

/// Throws InputError for an unknown or repeated option, or one that lacks its value.
Arguments parseCommandLine(const std::vector<std::string>& words,
                           std::span<const OptionGroup> groups);

/// The options as --help shows them.
std::string describeOptions(std::span<const OptionGroup> groups);

}  // namespace tsdf
