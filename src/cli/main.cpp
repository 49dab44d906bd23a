#include <iostream>

#include "base/platform.h"
#include "cli/command.h"

int main(int argc, char** argv) {
  tsdf::Console console(std::cout, std::cerr, tsdf::platform::errorStreamIsTerminal());
  return tsdf::runProgram({argv + 1, argv + argc}, console);
}
