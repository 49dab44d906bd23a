#pragma once

#include "options/option_values.h"

namespace tsdf {

constexpr Option kPresetOption{
    "preset", "NAME", "a set of options: model, room, tabletop or lidar; any other option wins"};

/// Fills in what `values` does not set from its config file, and then from its preset. Of a preset,
/// only the options in `groups` count.
void applyConfigAndPreset(OptionValues& values, std::span<const OptionGroup> groups);

}  // namespace tsdf
