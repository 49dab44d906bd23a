#include "mpi/mpi_communicator.h"

#include <mpi.h>

#include <thread>

#include "base/stopwatch.h"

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
    const Stopwatch watch;
    for (int done = 0;;) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
      if (done != 0) break;
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(watch.seconds() / 16, 0.002)));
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

}  // namespace

MpiCommunicator::MpiCommunicator(int& argc, char**& argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  place_ = placeIn(MPI_COMM_WORLD);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  on_machine_ = placeIn(machine);
  MPI_Comm_free(&machine);
}

MpiCommunicator::~MpiCommunicator() { MPI_Finalize(); }

std::vector<std::string> MpiCommunicator::exchange(const std::vector<std::string_view>& messages) {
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

void MpiCommunicator::send(size_t rank, std::string_view message) {
  const uint64_t size = message.size();
  Transfers transfers;
  transfers.send(&size, sizeof size, rank, kSendTag);
  transfers.send(message.data(), size, rank, kSendTag);
  transfers.wait();
}

std::string MpiCommunicator::receive(size_t rank) {
  uint64_t size = 0;
  Transfers transfers;
  transfers.receive(&size, sizeof size, rank, kSendTag);
  transfers.wait();
  std::string message(size, '\0');
  transfers.receive(message.data(), size, rank, kSendTag);
  transfers.wait();
  return message;
}

void MpiCommunicator::abort(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

}  // namespace tsdf
