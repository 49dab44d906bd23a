#include "cli/command.h"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <sstream>

#include "base/file.h"

namespace tsdf {
namespace po = boost::program_options;
namespace {

po::options_description describe(const OptionGroup& group) {
  constexpr unsigned kLineLength = 100;
  po::options_description description(std::string(group.title), kLineLength, 62);
  for (const Option& option : group.options) {
    const std::string names =
        option.letter != 0 ? concat(option.name, ",", option.letter) : concat(option.name);
    const std::string help(option.help);
    if (option.value.empty()) {
      description.add_options()(names.c_str(), help.c_str());
    } else {
      description.add_options()(names.c_str(),
                                po::value<std::string>()->value_name(std::string(option.value)),
                                help.c_str());
    }
  }
  return description;
}

po::options_description describe(std::span<const OptionGroup> groups) {
  po::options_description all(100, 62);
  for (const OptionGroup& group : groups) all.add(describe(group));
  return all;
}

}  // namespace

Arguments parseCommandLine(const std::vector<std::string>& words,
                           std::span<const OptionGroup> groups) {
  const po::options_description description = describe(groups);
  // Boost's switches take no value, and `--texture=false` must be able to undo a preset's.
  Arguments arguments;
  std::vector<std::string> others;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const Option* option = word.starts_with("--") && equals != std::string::npos
                               ? findOption(groups, word.substr(2, equals - 2))
                               : nullptr;
    if (option != nullptr && option->value.empty()) {
      arguments.options.add(std::string(option->name), word.substr(equals + 1));
    } else {
      others.push_back(word);
    }
  }
  std::vector<po::option> parsed;
  try {
    // An abbreviation that works today would break when a later release adds an option.
    constexpr int kStyle =
        po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    parsed = po::command_line_parser(others).options(description).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    std::string name = error.get_option_name();
    name.erase(0, name.find_first_not_of('-'));
    const std::string nearest = nearestName(groups, name.substr(0, name.find('=')));
    throw InputError(concat(error.what(), ". ",
                            nearest.empty() ? "" : concat("Did you mean --", nearest, "? "),
                            "--help-all lists them all."));
  } catch (const po::error& error) {
    throw InputError(concat(error.what(), ". See --help-all."));
  }

  for (const po::option& item : parsed) {
    const Option* option = findOption(groups, item.string_key);
    if (option == nullptr) {
      arguments.paths.push_back(pathOf(item.value.at(0)));
      continue;
    }
    if (arguments.options.has(option->name) && !option->repeatable) {
      throw InputError(concat("--", option->name, " is given twice. Keep one."));
    }
    arguments.options.add(item.string_key, item.value.empty() ? "true" : item.value[0]);
  }
  return arguments;
}

std::string describeOptions(std::span<const OptionGroup> groups) {
  std::ostringstream text;
  text << describe(groups);
  return text.str();
}

}  // namespace tsdf
