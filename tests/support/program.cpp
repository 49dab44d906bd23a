#include "support/program.h"

#include <sstream>

#include "apps/cli/command.h"

namespace tsdf {

Json Outcome::json() const {
  if (out.empty()) throw Error("no output; standard error was: " + err);
  return Json::parse(out);
}

Outcome runWords(const std::vector<std::string>& words) {
  std::ostringstream out;
  std::ostringstream err;
  Console console(out, err, false);
  const int status = runProgram(words, console);
  return {status, out.str(), err.str()};
}

testing::AssertionResult refused(const Outcome& outcome, const std::vector<std::string>& parts) {
  if (outcome.status == kBadInput) return mentions(outcome.err, parts);
  return testing::AssertionFailure()
         << "status " << outcome.status << ": " << outcome.out << outcome.err;
}

}  // namespace tsdf
