#include "datasets/dataset.h"

#include "datasets/folder.h"
#include "datasets/layouts.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

struct Layout {
  const char* name;
  const char* needs;
  std::optional<Dataset> (*read)(const Path&, const DatasetOptions&);
};

constexpr Layout kLayouts[] = {
    {"7-Scenes", "frame-*.depth.png, or seq-* folders of them", readSevenScenes},
    {"TUM RGB-D", "depth.txt", readTum},
};

[[noreturn]] void refuse(const Path& path) {
  std::string message =
      concat(path, ": no known layout. ", describeContent(path), "\nA layout needs:");
  for (const Layout& layout : kLayouts) message += concat("\n  ", layout.name, ": ", layout.needs);
  throw InputError(message);
}

}  // namespace

Dataset openDataset(const Path& path, const DatasetOptions& options) {
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    throw InputError(concat(path, ": no such dataset or command. Check the path, or see --help."));
  }
  for (const Layout& layout : kLayouts) {
    std::optional<Dataset> dataset = layout.read(path, options);
    if (!dataset) continue;
    if (dataset->frames.empty()) {
      throw InputError(concat(path, ": this ", layout.name,
                              " dataset lists no frames. Copy or download it again."));
    }
    dataset->path = path;
    dataset->layout = layout.name;
    dataset->units_per_m = options.depth_scale.value_or(dataset->units_per_m);
    return *std::move(dataset);
  }
  refuse(path);
}

}  // namespace tsdf
