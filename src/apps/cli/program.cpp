#include "apps/cli/command.h"
#include "apps/cli/process.h"

namespace tsdf {
namespace {

/// The options that the program has besides those of the pipeline.
struct OwnOptions {
  bool json = false;
  bool help = false;
  bool help_all = false;
  bool version = false;

  void addTo(OptionTable& table) {
    table.add("General", switchOption("json", json, "print the result as one JSON object"));
    table.add("General", switchOption("help", help, "show the usual options", 'h'));
    table.add("General", switchOption("help-all", help_all, "show every option"));
    table.add("General", switchOption("version", version, "show the version"));
  }
};

std::string usageOf(const std::string& program, const Command& command) {
  return program + (command.name.empty() ? "" : " ") + command.name + " " + command.usage;
}

std::string listOfCommands() {
  std::string text = "\nOther commands, each with a --help of its own:\n";
  for (const Command& command : namedCommands())
    text +=
        "  " + command.name + std::string(10 - command.name.size(), ' ') + command.summary + "\n";
  return text;
}

std::vector<OptionGroup> usualOptionsOf(const Command& command, const OptionTable& table) {
  if (command.usual_options.empty()) return table.groups();
  OptionGroup usual{"Usual options", {}};
  for (const auto& names : {command.usual_options, {"config", "json", "help-all"}}) {
    for (const std::string_view name : names) usual.options.push_back(*table.find(name));
  }
  return {usual};
}

RunStatus parseAndRun(const std::string& program, const Command& command,
                      const std::vector<std::string>& words, Console& console,
                      const std::string& more_help) {
  auto [options, table, call] = command.prepare();
  OwnOptions own;
  own.addTo(table);
  const Paths paths = parseCommandLine(words, table);
  if (own.help || own.help_all) {
    console.print("Examples:\n" + command.examples + "\nUsage: " + usageOf(program, command) +
                  "\n  " + command.summary + "\n" + more_help +
                  describeOptions(own.help_all ? table.groups() : usualOptionsOf(command, table)));
    return RunStatus::kDone;
  }
  if (own.version) {
    console.print(program + " " + version() + "\n");
    return RunStatus::kDone;
  }
  if (paths.size() < command.least_paths || paths.size() > command.most_paths) {
    throw InputError("got " + std::to_string(paths.size()) +
                     (paths.size() == 1 ? " path" : " paths") +
                     ". Usage: " + usageOf(program, command) + "\n--help has examples.");
  }

  applyConfigAndPreset(table, options);
  options.owns_process = true;
  console.setJson(own.json);
  // A signal unwinds the call, which then removes its temporary files and keeps its work.
  const InterruptGuard guard;
  const Summary summary = call(paths, console.observer());
  console.print(summary);
  if (!console.flush()) {
    throw ResourceError(
        "the report could not be written to standard output or standard error. The output files "
        "are whole.");
  }
  return InterruptGuard::interrupted() ? RunStatus::kInterrupted : summary.status;
}

}  // namespace

int runCommand(const std::string& program, const Command& command,
               const std::vector<std::string>& words, Console& console,
               const std::string& more_help) {
  ignoreSignalsOfFailedWrites();
  RunStatus status = RunStatus::kOutOfResources;
  try {
    status = parseAndRun(program, command, words, console, more_help);
  } catch (const Interrupted&) {
    console.note("interrupted");
    status = RunStatus::kInterrupted;
  } catch (const InputError& error) {
    console.error(messageOf(error, Naming::kFlags));
    status = RunStatus::kBadInput;
  } catch (const Error& error) {
    console.error(messageOf(error, Naming::kFlags));
  } catch (const std::bad_alloc&) {
    console.error("out of memory. Set --memory to less than is free, or use a larger --voxel.");
  } catch (const std::runtime_error& error) {
    // Libraries throw these where the system refuses them something, such as a thread.
    console.error(error.what());
  } catch (const std::exception& error) {
    console.error("this is a bug in " + program + ": " + error.what() +
                  ". Please report it, with the command.");
    return kInternalError;
  }
  return static_cast<int>(status);
}

int runProgram(const std::vector<std::string>& words, Console& console) {
  for (const Command& command : namedCommands()) {
    if (words.empty() || words[0] != command.name) continue;
    return runCommand("tsdf_fuse", command, {words.begin() + 1, words.end()}, console);
  }
  return runCommand("tsdf_fuse", fuseCommand(), words, console, listOfCommands());
}

}  // namespace tsdf
