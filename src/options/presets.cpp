#include "options/presets.h"

#include "embedded/lidar_yaml.h"
#include "embedded/model_yaml.h"
#include "embedded/room_yaml.h"
#include "embedded/tabletop_yaml.h"
#include "options/fusion_options.h"
#include "options/model_options.h"

namespace tsdf {
namespace {

/// The files of config/ are built in, so that they are found wherever the program lies.
enum class Preset : uint8_t { kModel, kRoom, kTabletop, kLidar };
constexpr std::array<std::string_view, 4> namesOf(Preset /*tag*/) {
  return {"model", "room", "tabletop", "lidar"};
}
constexpr std::string_view kPresetTexts[] = {embedded::kModelYaml, embedded::kRoomYaml,
                                             embedded::kTabletopYaml, embedded::kLidarYaml};

}  // namespace

void applyConfigAndPreset(OptionValues& values, std::span<const OptionGroup> groups) {
  if (const auto config = values.path("config")) values.fillFrom(readConfig(*config, groups));
  const std::optional<Preset> preset = values.choice<Preset>("preset");
  if (!preset) return;
  std::vector<OptionGroup> all = fusionOptionGroups();
  all.insert(all.end(), {meshOptions(), placementOptions()});
  const std::string name = "the preset " + nameOf(*preset);
  const OptionValues given =
      parseConfig(std::string(kPresetTexts[static_cast<size_t>(*preset)]), name, all);
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      // Any one way to give the count of triangles replaces the preset's.
      const bool is_replaced =
          option.name == "triangles" && (values.has("decimate") || values.has("max-error"));
      if (const auto text = given.text(option.name);
          text && !values.has(option.name) && !is_replaced)
        values.addFromPreset(std::string(option.name), *text, concat(name, ": ", option.name));
    }
  }
}

}  // namespace tsdf
