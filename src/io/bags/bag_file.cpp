#include "io/bags/bag_file.h"

#include "base/binary.h"
#include "io/text/heading.h"

namespace tsdf {

Topic topicOf(std::string_view name, std::string_view type, std::string_view serialization) {
  Topic topic{name.starts_with('/') ? toText(name) : concat("/", name), toText(type),
              serialization == "ros1"  ? Serialization::kRos1
              : serialization == "cdr" ? Serialization::kCdr
                                       : Serialization::kOther};
  if (const size_t at = topic.type.find("/msg/"); at != std::string::npos) topic.type.erase(at, 4);
  return topic;
}

bool isBagPath(const Path& path) {
  // ROS 1 takes .active off a bag's name only when it closes the file.
  const bool has_suffix = isAmong(extensionOf(path), ".zstd .active");
  return isAmong(extensionOf(has_suffix ? path.stem() : path), ".bag .mcap .db3");
}

std::unique_ptr<BagFile> openBag(const Path& path) {
  BagBytes bytes(path);
  const Bytes start = bytes.read(0, std::min<uint64_t>(bytes.size(), 200));
  if (textOf(start).starts_with(kRos1Signature)) return openRos1Bag(std::move(bytes));
  if (textOf(start).starts_with(kMcapSignature)) return openMcap(std::move(bytes));
  if (textOf(start).starts_with("SQLite format 3")) return openDb3(std::move(bytes), path);
  if (const std::string bad_download = describeBadDownload(start); !bad_download.empty())
    throw InputError(concat(path, ": ", bad_download));
  if (textOf(start).starts_with("#ROS"))
    throw InputError(
        concat(path, ": the bag is older than format 2.0. Update it with `rosbag fix`."));
  throw InputError(
      concat(path, ": this is no ROS 1 bag, MCAP file or ROS 2 database. Copy it again."));
}

}  // namespace tsdf
