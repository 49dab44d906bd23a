#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "options/plan.h"
#include "tsdf/volume.h"

namespace tsdf::python {

/// Python's wording of a setting: "`max_depth` 4". One that only the program has stays a flag.
std::string asKeyword(const Setting& setting);

/// The command's names of the options that fuseDatasets() takes.
std::vector<std::string> fusionOptionNames();

/// The text of each option, by the command's name for it.
using OptionTexts = std::map<std::string, std::string>;

OptionValues valuesOf(const OptionTexts& options);

/// Reads `memory`, `gpu-memory` and `scratch`.
VolumeBudget budgetOf(const OptionTexts& options);

/// Gets the warnings since its last call, between batches and on the caller's thread. If it throws,
/// the run ends and the error is passed on.
using Listener = std::function<void(const std::vector<std::string>& warnings)>;

/// Runs `body` with an observer that speaks to the listener.
void relayTo(const Listener& listener, const std::function<void(const Observer&)>& body);

/// Fuses as the command does, and leaves the plan that it followed.
Volume fuseDatasets(const std::vector<std::filesystem::path>& datasets, const OptionTexts& texts,
                    const Listener& listener, FusionPlan& plan);

}  // namespace tsdf::python
