#include <iostream>

#include "apps/cli/command.h"
#include "apps/cli/process.h"

int main(int argc, char** argv) {
  // The GPU then starts and ends a quarter sooner. The program queues too little to need more.
  tsdf::setUnlessSet("CUDA_DEVICE_MAX_CONNECTIONS", "1");
  tsdf::Console console(std::cout, std::cerr, tsdf::errorStreamIsTerminal());
  return tsdf::runProgram({argv + 1, argv + argc}, console);
}
