#pragma once

#include <cstddef>

#include "base/file.h"

namespace tsdf {

/// The processes that share one fusion, and how they talk. One thread at a time may use it. A
/// process that fails ends them all, so nothing here waits for one that is gone.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  /// A process's rank in a group of processes, and the size of that group.
  struct Place {
    std::size_t rank = 0;
    std::size_t size = 1;
  };

  static constexpr const char* kGarbled =
      "a message between ranks came garbled. Check that all run the same build of tsdf_fuse_mpi.";

  /// Rank 0 writes the outputs.
  [[nodiscard]] virtual Place place() const = 0;
  [[nodiscard]] virtual Place placeOnMachine() const = 0;

  /// All ranks call it, with a message for each rank, and get the one from each.
  virtual std::vector<std::string> exchange(const std::vector<std::string_view>& messages) = 0;

  /// Messages between two ranks come in order.
  virtual void send(std::size_t rank, std::string_view message) = 0;
  virtual std::string receive(std::size_t rank) = 0;

  std::vector<std::string> allGather(std::string_view message) {
    return exchange(std::vector(place().size, message));
  }
  /// Rank 0 gets the message of every rank, and the other ranks get empty messages.
  std::vector<std::string> gatherAtRoot(std::string_view message) {
    std::vector<std::string_view> messages(place().size);
    messages[0] = message;
    return exchange(messages);
  }
};

}  // namespace tsdf
