#pragma once

#include <memory>
#include <span>

#include "apps/cli/console.h"
#include "tsdf/option_table.h"

namespace tsdf {

/// The exit statuses are those of RunStatus, and this one.
constexpr int kInternalError = 4;

/// The options of one command line, and the call of the pipeline that takes them.
struct Invocation {
  RunOptions& options;
  OptionTable table;
  /// It gets the arguments that are not options, and owns what the two above refer to.
  std::function<Summary(const Paths&, const RunObserver&)> call;
};

/// Binds new options to a function of the paths, the options and the observer.
template <typename Options, typename Function>
Invocation invocationOf(Function function) {
  const auto options = std::make_shared<Options>();
  return {*options, tableOf(*options),
          [options, call = std::move(function)](const Paths& paths, const RunObserver& observer) {
            return Summary(call(paths, *options, observer));
          }};
}

struct Command {
  /// The word that selects the command. It is empty for fusing, which is the default.
  std::string name;
  /// What follows the name in the usage line.
  std::string usage;
  std::string summary;
  std::string examples;
  size_t least_paths;
  size_t most_paths;
  std::function<Invocation()> prepare;
  /// The options that --help shows, if not all. --help-all has the rest.
  std::vector<std::string_view> usual_options{};
};

/// `ranks` are the processes that share the run, if there are several.
Command fuseCommand(Communicator* ranks = nullptr);
/// All the others.
std::vector<Command> namedCommands();

/// Runs one command line, without the program's name, and turns errors into messages. Returns the
/// exit status.
int runProgram(const std::vector<std::string>& words, Console& console);
/// The same for a program that has only this command.
int runCommand(const std::string& program, const Command& command,
               const std::vector<std::string>& words, Console& console,
               const std::string& more_help = {});

/// Sets the options, and returns the other arguments. Throws InputError for an unknown or repeated
/// option, or a bad value.
Paths parseCommandLine(const std::vector<std::string>& words, OptionTable& table);
/// The options as --help shows them.
std::string describeOptions(std::span<const OptionGroup> groups);

}  // namespace tsdf
