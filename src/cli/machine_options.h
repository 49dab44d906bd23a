#pragma once

// Options that share out the work or bound it. None changes a result.

#include "cli/command.h"
#include "options/fusion_options.h"

namespace tsdf {

constexpr Option kMemoryOption{
    "memory", "SIZE",
    "the most memory to use, such as 512M or 8G; the result is the same (default: most of what is "
    "free)"};
constexpr Option kScratchOption{
    "scratch", "DIR", "where blocks go that do not fit in memory (default: beside the output)"};

/// The budget of --memory. It wants the threads of --threads, or one for each core.
MemoryBudget readMemoryBudget(const OptionValues& options, size_t processes_on_machine);
Path readScratch(const OptionValues& options, const Path& output);

OptionGroup largeRunOptions();
/// `output` is the file that the run is known by, and `place` is this process's among the ranks.
void readLargeRunOptions(const Arguments& arguments, const Path& output, Communicator::Place place,
                         FusionOptions& options);

}  // namespace tsdf
