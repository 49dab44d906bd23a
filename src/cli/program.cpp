#include <csignal>

#include "base/parallel.h"
#include "base/stopping.h"
#include "cli/command.h"
#include "cli/machine_options.h"
#include "options/presets.h"

namespace tsdf {
namespace {

std::vector<Command> namedCommands() {
  return {demoCommand(),   meshCommand(),   compareCommand(),  testCommand(), mergeCommand(),
          exportCommand(), renderCommand(), evaluateCommand(), infoCommand()};
}

std::string usageOf(std::string_view program, const Command& command) {
  return concat(program, command.name.empty() ? "" : " ", command.name, " ", command.usage);
}

std::string listOfCommands() {
  std::string text = "\nOther commands, each with a --help of its own:\n";
  for (const Command& command : namedCommands()) {
    text += concat("  ", command.name, std::string(10 - command.name.size(), ' '), command.summary,
                   "\n");
  }
  return text;
}

std::vector<OptionGroup> commonOptionsOf(const Command& command) {
  if (command.common_options.empty()) return command.options;
  OptionGroup common{"Usual options", {}};
  for (const auto& names : {command.common_options, {"config", "json", "help-all"}}) {
    for (const std::string_view name : names) {
      if (const Option* option = findOption(command.options, name))
        common.options.push_back(*option);
    }
  }
  return {common};
}

/// A write to a closed pipe or past `ulimit -f` then fails like any other, and kills no run.
void ignoreSignalsOfFailedWrites() {
#ifndef _WIN32
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
#endif
}

ExitStatus parseAndRun(std::string_view program, const Command& command,
                       const std::vector<std::string>& words, Console& console,
                       std::string_view more_help, Communicator* ranks) {
  Arguments arguments = parseCommandLine(words, command.options);
  if (const bool all = arguments.options.flag("help-all"); all || arguments.options.flag("help")) {
    console.print(concat("Examples:\n", command.examples, "\nUsage: ", usageOf(program, command),
                         "\n  ", command.summary, "\n", more_help,
                         describeOptions(all ? command.options : commonOptionsOf(command))));
    return kDone;
  }
  if (arguments.options.flag("version")) {
    console.print(concat(program, " ", programVersion(), "\n"));
    return kDone;
  }
  if (arguments.paths.size() < command.least_paths || arguments.paths.size() > command.most_paths) {
    throw InputError(concat("got ", countText(arguments.paths.size(), "path"),
                            ". Usage: ", usageOf(program, command), "\n--help has examples."));
  }
  applyConfigAndPreset(arguments.options, command.options);
  console.setJson(arguments.options.flag("json"));
  const size_t processes = ranks != nullptr ? ranks->placeOnMachine().size : 1;
  arguments.memory = readMemoryBudget(arguments.options, processes);
  arguments.ranks = ranks;
  ExitStatus status = kDone;
  // A signal unwinds the command, which then removes its temporary files and keeps its work.
  const platform::InterruptGuard guard;
  withThreads(arguments.memory.allowedThreads(arguments.memory.wantedThreads()), [&] {
    const StopScope at_signal(platform::InterruptGuard::interrupted);
    status = command.run(arguments, console);
  });
  if (!console.flush())
    throw ResourceError(
        "the report could not be written to standard output or standard error. The output files "
        "are whole.");
  return platform::InterruptGuard::interrupted() ? kInterrupted : status;
}

}  // namespace

OptionGroup generalOptions() {
  return {
      "General",
      {{"config", "FILE", "a YAML file whose keys are these option names; the command line wins"},
       {"threads", "N", "CPU threads; the result is the same (default: one for each core)"},
       kMemoryOption,
       {"json", "", "print the result as one JSON object"},
       {"help", "", "show the usual options", 'h'},
       {"help-all", "", "show every option"},
       {"version", "", "show the version"}}};
}

ExitStatus runCommand(std::string_view program, Command command,
                      const std::vector<std::string>& words, Console& console,
                      std::string_view more_help, Communicator* ranks) {
  ignoreSignalsOfFailedWrites();
  command.options.push_back(generalOptions());
  try {
    return parseAndRun(program, command, words, console, more_help, ranks);
  } catch (const Interrupted&) {
    console.note("interrupted");
    return kInterrupted;
  } catch (const InputError& error) {
    console.error(error.message());
    return kBadInput;
  } catch (const std::filesystem::filesystem_error& error) {
    console.error(
        concat(error.path1(), ": ", lowerCase(error.code().message()), ". Check the path."));
    return error.code() == std::errc::no_space_on_device ? kOutOfResources : kBadInput;
  } catch (const std::bad_alloc&) {
    console.error("out of memory. Set --memory to less than is free, or use a larger --voxel.");
  } catch (const Error& error) {
    console.error(error.message());
  } catch (const std::runtime_error& error) {
    // Libraries throw these where the system refuses them something, such as a thread.
    console.error(std::string(error.what()));
  } catch (const std::exception& error) {
    console.error(concat("this is a bug in ", program, ": ", error.what(),
                         ". Please report it, with the command."));
    return kInternalError;
  }
  return kOutOfResources;
}

ExitStatus runProgram(const std::vector<std::string>& words, Console& console) {
  for (const Command& command : namedCommands()) {
    if (words.empty() || words[0] != command.name) continue;
    return runCommand("tsdf_fuse", command, {words.begin() + 1, words.end()}, console);
  }
  return runCommand("tsdf_fuse", fuseCommand(), words, console, listOfCommands());
}

}  // namespace tsdf
