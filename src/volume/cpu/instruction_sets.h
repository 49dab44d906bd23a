#pragma once

#include <string>
#include <vector>

namespace tsdf {

/// The SIMD instruction sets that both this build and this machine have, the best first.
std::vector<std::string> instructionSets();

std::string instructionSetInUse();

/// For tests and benchmarks: makes the whole process use one of them, or with "" the best again.
/// Nothing else may be running.
void useInstructionSet(const std::string& name);

}  // namespace tsdf
