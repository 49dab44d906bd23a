#pragma once

// The groups of rows that tableOf() puts together, for steps that treat one group as a whole.

#include "base/observer.h"
#include "base/option_rows.h"
#include "volume/frames/settings.h"

namespace tsdf {

constexpr std::array<std::string_view, 5> namesOf(Preset /*tag*/) {
  return {"model", "room", "tabletop", "lidar", "object"};
}
constexpr std::array<std::string_view, 2> namesOf(DemoScene /*tag*/) { return {"room", "street"}; }

constexpr int kMaxPictureSide = 8192;

OptionGroup volumeRows(VolumeOptions& options);
OptionGroup imageRows(InputOptions& options);
OptionGroup cloudRows(InputOptions& options);
/// All that is for reading a dataset, the last two included.
std::vector<OptionGroup> inputRows(InputOptions& options);

/// The options that decide a volume's content. A dataset's own file may set these, so
/// none of them names an output.
OptionTable contentTableOf(FuseOptions& options);
/// Those, and the options of a model, a map and their scores, for a case of a suite. `run.given`
/// gets all that is set.
OptionTable caseTableOf(FuseToFilesOptions& run, EvaluateOptions& scoring);
Option presetRow(RunOptions& options);

/// The options of a distance field, but for its least weight.
OptionGroup clearanceRows(bool& distance_field, ClearanceOptions& clearance);

std::optional<Setting> firstGiven(const OptionGroup& group, const GivenOptions& given);

/// Warns that each of the rows that the user gave does nothing, and gives `reason`.
void warnOfUnused(const std::vector<Option>& rows, const GivenOptions& given, const Message& reason,
                  const Observer& observer);

/// How messages name a setting.
Wording wordingOf(Naming naming);
/// The same for a case of a suite. What the suite can set is named as it is written there.
Wording caseWordingOf(Naming naming);

/// The least number of letters to add, drop or replace that turns one name into the other.
size_t editDistance(std::string_view a, std::string_view b);

}  // namespace tsdf
