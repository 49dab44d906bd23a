#pragma once

#include "run/communicator.h"

namespace tsdf {

/// All the processes of an MPI job. MPI's own errors end the job, as they do by default.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(int& argc, char**& argv);
  ~MpiCommunicator() override;

  [[nodiscard]] Place place() const override { return place_; }
  [[nodiscard]] Place placeOnMachine() const override { return on_machine_; }

  std::vector<std::string> exchange(const std::vector<std::string_view>& messages) override;
  void send(size_t rank, std::string_view message) override;
  std::string receive(size_t rank) override;

  /// Ends all ranks, and the launcher with that exit status.
  static void abort(int status);

 private:
  Place place_;
  Place on_machine_;
};

}  // namespace tsdf
