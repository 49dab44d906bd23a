#include "pipeline/fusion/resume.h"

#include <algorithm>

#include "tsdf/errors.h"

namespace tsdf {
namespace fs = std::filesystem;

std::optional<DiskFile> lockForUpdate(const Path& output, const std::vector<Path>& inputs) {
  std::error_code error;
  const auto is_output = [&](const Path& input) { return fs::equivalent(input, output, error); };
  if (std::ranges::none_of(inputs, is_output)) return std::nullopt;
  const auto version = [&] {
    return std::pair(fs::last_write_time(output), fs::file_size(output));
  };
  const auto version_opened = version();
  DiskFile file(output);
  // A lock on a file that another run has just replaced would guard nothing.
  if (file.lock() && version() == version_opened) return file;
  throw InputError(concat(output,
                          ": another run is changing this volume. Wait for it and run this again, "
                          "or write to another volume and `merge` the two."));
}

}  // namespace tsdf
