#pragma once

#include <set>

#include "base/text.h"
#include "io/bags/ros_messages.h"
#include "io/datasets/dataset.h"
#include "io/recordings/tf_tree.h"

namespace tsdf {

/// What a topic's type makes it good for.
enum class TopicKind : uint8_t {
  kOther,
  kImage,
  kCompressedImage,
  kCloud,
  kCameraInfo,
  kPoses,
  kTf,
  kBareTransform,
  kDepthUnit
};

/// A topic, with what is kept of its messages. Only the fields for its kind are filled in.
struct RecordedTopic : Topic {
  /// An image or a cloud, which stays in its file until it is fused.
  struct Frame {
    double time_s;
    size_t file;
    MessagePlace place;
    size_t unpacked_bytes;
  };

  TopicKind kind = TopicKind::kOther;
  size_t messages = 0;
  /// How many messages, or transforms in them, were passed over for each reason.
  std::map<std::string_view, size_t> passed_over;
  /// The coordinate frames that the headers name.
  std::set<std::string> frame_names;
  /// How many headers had no time, and so got the time of recording.
  size_t untimed = 0;
  /// The first header's time, less the time when it was recorded.
  double clock_lead_s = 0;

  /// The first message whose time is well back among the earlier ones, counted from 1; 0 for none.
  size_t clock_restart = 0;

  /// These are in order of time.
  std::vector<Frame> frames;
  std::string encoding;
  PixelKind pixels = PixelKind::kOther;
  /// The camera from each time on.
  std::map<double, CameraInfo> cameras;
  TfEdge poses;
  /// The frame that the poses are of, if the messages say.
  std::string child_frame;
  TfEdges transforms;
  /// The length of one step of depth, from each time of recording on.
  std::map<double, double> depth_units_m;

  [[nodiscard]] bool isImage() const {
    return kind == TopicKind::kImage || kind == TopicKind::kCompressedImage;
  }
  [[nodiscard]] bool isStaticTf() const { return name.ends_with("tf_static"); }
  [[nodiscard]] bool isWithin(const std::string& space) const {
    return name.starts_with(space + "/");
  }
  [[nodiscard]] std::string frameName() const {
    return frame_names.empty() ? "" : *frame_names.begin();
  }
  /// The name's last parts, such as "/camera/depth" of "/camera/depth/image_raw", come off one by
  /// one.
  [[nodiscard]] std::string above(int parts) const;
};

/// What a ROS recording holds, apart from the content of its images and clouds.
struct Recording final : FrameFiles {
  /// Reads all of the files once. `path` is the one file, or their folder.
  Recording(Path recording_path, std::vector<Path> file_paths);

  [[nodiscard]] Path pathOf(const RecordedTopic& topic, size_t frame) const;
  [[nodiscard]] const RecordedTopic* find(const std::string& topic) const;

  void read(const Path& file, ImageRole role, Image& image) const override;
  void read(const Path& file, Cloud& cloud) const override;
  [[nodiscard]] uint64_t bytesOf(const Path& file) const override;
  [[nodiscard]] std::vector<Path> containers() const override { return paths_; }

  Path path;
  std::map<std::string, RecordedTopic> topics;
  /// When the first and the last message were recorded.
  double first_s = std::numeric_limits<double>::infinity();
  double last_s = -first_s;
  std::vector<std::string> warnings;

 private:
  void take(size_t file, const BagFile::Entry& entry);
  /// The topic that a path of pathOf() leads to, or null for a file on the disk.
  [[nodiscard]] const RecordedTopic* topicAt(const Path& file) const;
  /// Calls `decode` with a reader that stands after the message's header.
  void decodeFrame(const RecordedTopic& topic, const Path& file,
                   const std::function<void(MessageReader&)>& decode) const;

  std::vector<Path> paths_;
  std::vector<std::unique_ptr<BagFile>> files_;
  std::map<Path, const RecordedTopic*> by_folder_;
};

/// Lists the recording, unless the options hold that already. Returns null if the path is none.
std::shared_ptr<const Recording> openRecording(const Path& path, const DatasetOptions& options);

/// The files of the ROS recording at `path`, in order, or none if it is not one. A folder holds the
/// files that its metadata.yaml lists, or else those whose names count from _0. Throws InputError.
std::vector<Path> filesOfRecording(const Path& path);

}  // namespace tsdf
