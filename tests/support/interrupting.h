#pragma once

// Running the program as a user does who interrupts it, and then follows its advice.

#include <wordexp.h>

#include <csignal>
#include <sstream>

#include "apps/cli/command.h"
#include "support/program.h"

namespace tsdf {

/// Runs the program on a terminal, and calls `action` once, when that first shows `cue`.
inline Outcome runUntil(const std::string& cue, std::function<void()> action,
                        const std::vector<std::string>& words) {
  struct Terminal final : std::stringbuf {
    std::string cue;
    std::function<void()> action;

    int sync() override {
      if (action && str().find(cue) != std::string::npos) std::exchange(action, nullptr)();
      return 0;
    }
  } terminal;
  terminal.cue = cue;
  terminal.action = std::move(action);
  std::ostringstream out;
  std::ostream err(&terminal);
  Console console(out, err, true);
  const int status = runProgram(words, console);
  return {status, out.str(), terminal.str()};
}

/// A shell may have told this process to ignore SIGINT.
inline void sendSignal() { std::raise(SIGTERM); }

/// Runs each command that a run has advised, as a shell would read it, and returns the outcomes.
inline std::vector<Outcome> followAdvice(const Outcome& advised) {
  std::vector<Outcome> outcomes;
  std::istringstream lines(advised.err);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("  tsdf_fuse ")) continue;
    wordexp_t words{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (wordexp(line.c_str(), &words, WRDE_NOCMD) != 0) throw Error("no shell reads " + line);
    std::vector<std::string> command(words.we_wordv + 1, words.we_wordv + words.we_wordc);
    command.emplace_back("--json");
    outcomes.push_back(runWords(command));
    wordfree(&words);
    if (outcomes.back().status != 0) throw Error(line + " failed: " + outcomes.back().err);
  }
  if (outcomes.empty()) throw Error("no command was advised in: " + advised.err);
  return outcomes;
}

}  // namespace tsdf
