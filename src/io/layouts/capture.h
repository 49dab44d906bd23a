#pragma once

#include <map>

#include "base/file.h"
#include "io/datasets/dataset.h"
#include "io/datasets/folder.h"
#include "io/datasets/omissions.h"
#include "io/module_loader.h"
#include "io/text/json.h"
#include "sensor/trajectory.h"

namespace tsdf {

/// What a phone's app exported: a folder, or a zip file that is read as it is. A zip file may have
/// the capture in a folder. Names are relative to the capture, with slashes and in lower case, and
/// match files in any case. Only read() and containers() are for several threads.
class Capture : public FrameFiles {
 public:
  /// Returns false unless the capture has a file or folder whose name `is_mark` takes. Call it
  /// first.
  bool open(const Path& path, const std::function<bool(const std::string&)>& is_mark);

  /// The files in `folder` whose names have that start and one of those ends, with 2 before 10.
  std::vector<Path> list(const std::string& folder, std::string_view start, Names ends);
  /// The file of that name with the first of the ends that is there, or an empty path.
  Path find(const std::string& name, Names ends = {""});
  /// The same, but a file that is not there gets a path too, by which reading it fails.
  Path pathOf(const std::string& name);
  void readJson(const Path& file, const std::function<void(const Json&)>& use) const;

  using FrameFiles::read;
  void read(const Path& file, ImageRole role, Image& image) const override;
  [[nodiscard]] std::vector<Path> containers() const override;

 protected:
  [[nodiscard]] std::string contentOf(const Path& file) const;

 private:
  /// A folder's files, by their names.
  using Files = std::map<std::string, Path>;

  const Files& filesIn(const std::string& folder);
  /// The file's name in the zip file, or nothing if it lies elsewhere.
  [[nodiscard]] std::optional<std::string> memberOf(const Path& file) const;

  Path path_;
  Path root_;
  std::unique_ptr<ZipFile> zip_;
  /// The capture's folder in the zip file, with its slash.
  std::string prefix_;
  std::map<std::string, Files> folders_;
};

/// The apps write JPEG. People convert it.
inline const Names kPhotoEnds = {".jpg", ".jpeg", ".png"};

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
