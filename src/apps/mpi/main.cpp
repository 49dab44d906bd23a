// tsdf_fuse_mpi: the fuse command, with MPI as its communicator.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <sstream>
#include <thread>

#include "apps/cli/command.h"
#include "apps/cli/process.h"
#include "tsdf/communicator.h"

namespace tsdf {
namespace {

constexpr int kExchangeTag = 0;
constexpr int kSendTag = 1;
/// Messages go in pieces of this size, since MPI counts bytes in `int`.
constexpr size_t kPieceBytes = size_t{1} << 30;

Communicator::Place placeIn(MPI_Comm processes) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(processes, &rank);
  MPI_Comm_size(processes, &size);
  return {static_cast<size_t>(rank), static_cast<size_t>(size)};
}

/// Transfers that have begun.
class Transfers {
 public:
  void send(const void* bytes, size_t size, size_t rank, int tag) {
    begin(MPI_Isend, static_cast<const char*>(bytes), size, rank, tag);
  }
  void receive(void* bytes, size_t size, size_t rank, int tag) {
    begin(MPI_Irecv, static_cast<char*>(bytes), size, rank, tag);
  }
  MPI_Request* add() { return &requests_.emplace_back(); }

  /// Polls and sleeps, since MPI's own wait would keep a core from the ranks that have work.
  void wait() {
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0;;) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
      if (done != 0) break;
      const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(waited.count() / 16, 0.002)));
    }
    requests_.clear();
  }

 private:
  template <typename Begin, typename Byte>
  void begin(Begin start, Byte* bytes, size_t size, size_t rank, int tag) {
    for (size_t at = 0; at < size; at += kPieceBytes) {
      start(bytes + at, static_cast<int>(std::min(kPieceBytes, size - at)), MPI_BYTE,
            static_cast<int>(rank), tag, MPI_COMM_WORLD, add());
    }
  }

  std::vector<MPI_Request> requests_;
};

/// All the processes of an MPI job. MPI's own errors end the job, as they do by default.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(int& argc, char**& argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    place_ = placeIn(MPI_COMM_WORLD);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    on_machine_ = placeIn(machine);
    MPI_Comm_free(&machine);
  }

  ~MpiCommunicator() override { MPI_Finalize(); }

  [[nodiscard]] Place place() const override { return place_; }
  [[nodiscard]] Place placeOnMachine() const override { return on_machine_; }

  std::vector<std::string> exchange(const std::vector<std::string_view>& messages) override {
    std::vector<uint64_t> sent(place_.size);
    std::vector<uint64_t> coming(place_.size);
    for (size_t rank = 0; rank < place_.size; ++rank) sent[rank] = messages[rank].size();
    Transfers transfers;
    MPI_Ialltoall(sent.data(), 1, MPI_UINT64_T, coming.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD,
                  transfers.add());
    transfers.wait();

    std::vector<std::string> received(place_.size);
    for (size_t rank = 0; rank < place_.size; ++rank) {
      received[rank].resize(coming[rank]);
      transfers.receive(received[rank].data(), coming[rank], rank, kExchangeTag);
      transfers.send(messages[rank].data(), sent[rank], rank, kExchangeTag);
    }
    transfers.wait();
    return received;
  }

  void send(size_t rank, std::string_view message) override {
    const uint64_t size = message.size();
    Transfers transfers;
    transfers.send(&size, sizeof size, rank, kSendTag);
    transfers.send(message.data(), size, rank, kSendTag);
    transfers.wait();
  }

  std::string receive(size_t rank) override {
    uint64_t size = 0;
    Transfers transfers;
    transfers.receive(&size, sizeof size, rank, kSendTag);
    transfers.wait();
    std::string message(size, '\0');
    transfers.receive(message.data(), size, rank, kSendTag);
    transfers.wait();
    return message;
  }

  /// Ends all ranks, and the launcher with that exit status.
  static void abort(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  Place place_;
  Place on_machine_;
};

}  // namespace
}  // namespace tsdf

int main(int argc, char** argv) {
  using namespace tsdf;
  MpiCommunicator ranks(argc, argv);
  const size_t rank = ranks.place().rank;
  std::ostringstream unheard;
  std::ostringstream held;
  Console console(rank == 0 ? std::cout : unheard, rank == 0 ? std::cerr : held,
                  rank == 0 && errorStreamIsTerminal());

  Command command = fuseCommand(&ranks);
  command.summary =
      "Fuse as tsdf_fuse does, with the frames shared among MPI ranks. --memory, --gpu-memory and "
      "--threads are for each rank.";
  command.examples = "  mpirun -n 4 tsdf_fuse_mpi survey --volume survey.tsdf -o survey.ply\n";
  const int status = runCommand("tsdf_fuse_mpi", command, {argv + 1, argv + argc}, console);
  if (status == 0) return status;

  if (rank > 0) {
    // The other ranks wait, so that an error that all ranks meet is printed once, by rank 0.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::cerr << "rank " + std::to_string(rank) + ": " + held.str();
  }
  MpiCommunicator::abort(status);
  return status;
}
