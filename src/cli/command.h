#pragma once

#include "cli/console.h"
#include "map/map.h"
#include "options/option_values.h"
#include "run/communicator.h"

namespace tsdf {

enum ExitStatus : uint8_t {
  kDone = 0,
  kComparisonFailed = 1,
  kBadInput = 2,
  kOutOfResources = 3,
  kInternalError = 4,
  kInterrupted = 130,
};

struct Arguments {
  /// The arguments that are not options.
  std::vector<Path> paths;
  OptionValues options;
  MemoryBudget memory{};
  /// Null unless the command is one of several processes.
  Communicator* ranks = nullptr;

  /// The paths and the config file, which no output may replace.
  [[nodiscard]] std::vector<Path> inputs() const {
    std::vector<Path> all = options.paths("config");
    all.insert(all.end(), paths.begin(), paths.end());
    return all;
  }

  /// Opens the first path as a stored volume, whose blocks are read from the file as needed.
  [[nodiscard]] Map openMap() const {
    return {VolumeFile(paths[0]), {.backend = BackendKind::kCpu, .memory = memory}};
  }
};

struct Command {
  /// The word that selects the command. It is empty for fusing, which is the default.
  std::string_view name;
  /// What follows the name in the usage line.
  std::string_view usage;
  std::string_view summary;
  std::string_view examples;
  size_t least_paths;
  size_t most_paths;
  std::vector<OptionGroup> options;
  ExitStatus (*run)(const Arguments&, Console&);
  /// The options that --help shows, if not all. --help-all has the rest.
  std::vector<std::string_view> common_options{};
};

Command fuseCommand();
Command demoCommand();
Command meshCommand();
Command compareCommand();
Command testCommand();
Command mergeCommand();
Command exportCommand();
Command renderCommand();
Command evaluateCommand();
Command infoCommand();

/// The options that every command takes.
OptionGroup generalOptions();

/// Runs one command line, without the program's name, and turns errors into messages.
ExitStatus runProgram(const std::vector<std::string>& words, Console& console);
/// The same for a program that has only this command.
ExitStatus runCommand(std::string_view program, Command command,
                      const std::vector<std::string>& words, Console& console,
                      std::string_view more_help = {}, Communicator* ranks = nullptr);

/// Throws InputError for an unknown or repeated option, or one that lacks its value.
Arguments parseCommandLine(const std::vector<std::string>& words,
                           std::span<const OptionGroup> groups);

/// The options as --help shows them.
std::string describeOptions(std::span<const OptionGroup> groups);

}  // namespace tsdf
