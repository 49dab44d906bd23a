#pragma once

#include <set>

#include "base/file.h"
#include "datasets/dataset.h"
#include "datasets/trajectory.h"
#include "formats/module_loader.h"
#include "formats/text/json.h"

namespace tsdf {

/// What a phone's app exported: a folder, or a zip file that is read as it is. Names are relative
/// to the capture, with slashes. A zip file may have the capture in a folder.
class Capture : public FrameFiles {
 public:
  /// Returns false unless the capture has a file or folder whose name `is_mark` takes. Call it
  /// first.
  bool open(const Path& path, const std::function<bool(const std::string&)>& is_mark);

  /// The names of the files in `folder` that start and end so, with 2 before 10.
  [[nodiscard]] std::vector<std::string> list(const std::string& folder, std::string_view start,
                                              std::string_view end) const;
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] Path pathOf(const std::string& name) const { return root_ / tsdf::pathOf(name); }
  /// The same, but empty if the file is not there.
  [[nodiscard]] Path find(const std::string& name) const {
    return has(name) ? pathOf(name) : Path();
  }
  void readJson(const std::string& name, const std::function<void(const Json&)>& use) const;

  using FrameFiles::read;
  void read(const Path& file, ImageRole role, Image& image) const override;
  [[nodiscard]] std::vector<Path> containers() const override;

 protected:
  [[nodiscard]] std::string contentOf(const Path& file) const;

 private:
  Path path_;
  Path root_;
  std::unique_ptr<ZipFile> zip_;
  /// The capture's folder in the zip file, with its slash.
  std::string prefix_;
  std::set<std::string> zipped_;
};

/// Gives the frame an ARKit pose, unless the options replace the poses.
void setPhonePose(FrameSource& frame, const ListedPose& pose, const DatasetOptions& options);

/// Applies the options that replace a capture's own poses, cameras, colour and confidence.
Dataset finishCapture(Dataset dataset, std::shared_ptr<const Capture> capture,
                      const DatasetOptions& options);

// Each returns nothing if the path is not in its layout.
std::optional<Dataset> readScannerApp(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readPolycam(const Path& path, const DatasetOptions& options);
std::optional<Dataset> readRecord3d(const Path& path, const DatasetOptions& options);

}  // namespace tsdf
