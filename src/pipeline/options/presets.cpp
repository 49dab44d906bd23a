#include "embedded/lidar_yaml.h"
#include "embedded/model_yaml.h"
#include "embedded/object_yaml.h"
#include "embedded/room_yaml.h"
#include "embedded/tabletop_yaml.h"
#include "pipeline/options/config_file.h"
#include "pipeline/options/option_tables.h"

namespace tsdf {
namespace {

/// The files of config/ are built in, so that they are found wherever the program lies. They are in
/// the order of Preset.
constexpr std::string_view kPresetTexts[] = {embedded::kModelYaml, embedded::kRoomYaml,
                                             embedded::kTabletopYaml, embedded::kLidarYaml,
                                             embedded::kObjectYaml};

}  // namespace

void applyConfigAndPreset(OptionTable& table, RunOptions& options) {
  const GivenOptions& given = options.given;
  if (const Path& file = options.config; !file.empty()) {
    // A front end may have taken options of its own from the file before.
    fillFromFile(file, table, [&](const std::string& key) {
      // The file that a run is made with may also describe its dataset.
      return given.has(key) || (key == "save-poses" && table.find(key) == nullptr);
    });
  }
  if (!options.preset || table.find("preset") == nullptr) return;
  const Path name = "the preset " + nameOf(*options.preset);
  const std::string text(kPresetTexts[static_cast<size_t>(*options.preset)]);
  const auto passes_over = [&](const std::string& key) {
    // Any one way to simplify replaces the preset's.
    return table.find(key) == nullptr ||
           (key == "max-error-voxels" &&
            (given.has("triangles") || given.has("decimate") || given.has("max-error")));
  };
  fillFromYaml(parseYaml(text, name), name, table, passes_over, true);
}

}  // namespace tsdf
