#include "volume/cpu/instruction_sets.h"

#include <hwy/targets.h>

#include "base/text.h"
#include "tsdf/errors.h"

namespace tsdf {

std::vector<std::string> instructionSets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

std::string instructionSetInUse() { return instructionSets().front(); }

void useInstructionSet(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  if (name.empty()) return;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (lowerCase(name) == lowerCase(hwy::TargetName(target))) {
      hwy::SetSupportedTargetsForTest(target);
      return;
    }
  }
  throw InputError(concat("the instruction set '", name, "' is not available here. Use one of: ",
                          join(instructionSets(), ", "), "."));
}

}  // namespace tsdf
