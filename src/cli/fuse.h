#pragma once

#include "cli/command.h"

namespace tsdf {

/// Fuses the datasets, writes the outputs, and adds to the report what was done.
ExitStatus fuseToFiles(const Arguments& arguments, Report& report, Console& console);

}  // namespace tsdf
