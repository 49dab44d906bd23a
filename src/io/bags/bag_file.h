#pragma once

// The files that ROS records to. They are read from start to end and never through their index, so
// one that was cut off reads like any other.

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/interface.h"
#include "io/bags/bag_bytes.h"

namespace tsdf {

/// How a message's fields are laid out in bytes.
enum class Serialization : uint8_t { kRos1, kCdr, kOther };

struct Topic {
  std::string name;
  /// The type as ROS 1 spells it: "sensor_msgs/Image".
  std::string type;
  Serialization serialization = Serialization::kRos1;
};

/// Makes a topic from a file's words for it, such as "sensor_msgs/msg/Image" and "cdr".
Topic topicOf(std::string_view name, std::string_view type, std::string_view serialization);

/// Where a file has a message.
struct MessagePlace {
  /// The number of its chunk, or its row in a database.
  uint64_t chunk = 0;
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

/// A message's bytes, and what keeps them in memory.
struct MessageBytes {
  std::span<const uint8_t> bytes;
  std::shared_ptr<const Bytes> owner;
};

/// One file of a recording. Failures throw InputError with its name.
class BagFile : public Interface {
 public:
  struct Entry {
    const Topic& topic;
    /// When the recorder got the message, which may be long after its header's time.
    double log_time_s;
    std::span<const uint8_t> bytes;
    MessagePlace place;
  };
  using Visitor = std::function<void(const Entry&)>;

  /// Visits all messages in the file's order. Call it once. Returns false if the file was cut off.
  virtual bool scan(const Visitor& visit) = 0;
  /// Reads a message that scan() visited. Any thread may call it.
  [[nodiscard]] virtual MessageBytes read(const MessagePlace& place) const = 0;
};

/// Whether the name ends in .bag, .mcap or .db3, with or without .zstd after that.
bool isBagPath(const Path& path);

/// The format is told from the content.
std::unique_ptr<BagFile> openBag(const Path& path);

std::unique_ptr<BagFile> openRos1Bag(BagBytes bytes);
std::unique_ptr<BagFile> openMcap(BagBytes bytes);
/// Looks beside `path` for a write-ahead log, and writes nothing there.
std::unique_ptr<BagFile> openDb3(BagBytes bytes, const Path& path);

constexpr std::string_view kRos1Signature = "#ROSBAG V2.0\n";
constexpr std::string_view kMcapSignature = "\x89MCAP0\r\n";

}  // namespace tsdf
