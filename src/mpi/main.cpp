#include <iostream>
#include <sstream>
#include <thread>

#include "cli/command.h"
#include "mpi/mpi_communicator.h"

int main(int argc, char** argv) {
  using namespace tsdf;
  MpiCommunicator ranks(argc, argv);
  const size_t rank = ranks.place().rank;
  std::ostringstream unheard;
  std::ostringstream held;
  Console console(rank == 0 ? std::cout : unheard, rank == 0 ? std::cerr : held,
                  rank == 0 && platform::errorStreamIsTerminal());

  Command command = fuseCommand();
  command.summary =
      "Fuse as tsdf_fuse does, with the frames shared among MPI ranks. --memory, --gpu-memory and "
      "--threads are for each rank.";
  command.examples = "  mpirun -n 4 tsdf_fuse_mpi survey --volume survey.tsdf -o survey.ply\n";
  const ExitStatus status =
      runCommand("tsdf_fuse_mpi", command, {argv + 1, argv + argc}, console, {}, &ranks);
  if (status == kDone) return status;

  if (rank > 0) {
    // The other ranks wait, so that an error that all ranks meet is printed once, by rank 0.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::cerr << concat("rank ", rank, ": ", held.str());
  }
  MpiCommunicator::abort(status);
  return status;
}
