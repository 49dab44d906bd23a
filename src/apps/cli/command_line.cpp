#include <boost/program_options.hpp>
#include <map>
#include <sstream>

#include "apps/cli/command.h"

namespace tsdf {
namespace {

namespace po = boost::program_options;

po::options_description boostOptionsOf(std::span<const OptionGroup> groups) {
  constexpr unsigned kLineLength = 100;
  constexpr unsigned kLeastHelpLength = 62;
  po::options_description all(kLineLength, kLeastHelpLength);
  for (const OptionGroup& group : groups) {
    po::options_description some(std::string(group.title), kLineLength, kLeastHelpLength);
    for (const Option& option : group.options) {
      std::string names(option.name);
      if (option.letter != 0) names += {',', option.letter};
      if (option.value_name.empty()) {
        some.add_options()(names.c_str(), option.help.c_str());
      } else {
        some.add_options()(names.c_str(), po::value<std::string>()->value_name(option.value_name),
                           option.help.c_str());
      }
    }
    all.add(some);
  }
  return all;
}

std::vector<po::option> parsedBy(const OptionTable& table, const std::vector<std::string>& words) {
  // An abbreviation that works today would break when a later release adds an option.
  constexpr int kStyle =
      po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  const po::options_description description = boostOptionsOf(table.groups());
  try {
    return po::command_line_parser(words).options(description).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    std::string name = error.get_option_name();
    name.erase(0, name.find_first_not_of('-'));
    const std::string nearest = table.nearestName(name.substr(0, name.find('=')));
    throw InputError(std::string(error.what()) + ". " +
                     (nearest.empty() ? "" : "Did you mean --" + nearest + "? ") +
                     "--help-all lists them all.");
  } catch (const po::error& error) {
    throw InputError(std::string(error.what()) + ". See --help-all.");
  }
}

}  // namespace

Paths parseCommandLine(const std::vector<std::string>& words, OptionTable& table) {
  std::map<std::string, std::vector<OptionValue>> values;
  // Boost's switches take no value, and `--texture=false` must be able to undo a preset's.
  std::vector<std::string> others;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const bool has_value = word.starts_with("--") && equals != std::string::npos;
    const Option* option = has_value ? table.find(word.substr(2, equals - 2)) : nullptr;
    if (option != nullptr && option->value_name.empty()) {
      values[std::string(option->name)].emplace_back(word.substr(equals + 1));
    } else {
      others.push_back(word);
    }
  }

  Paths paths(std::vector<std::filesystem::path>{});
  for (const po::option& item : parsedBy(table, others)) {
    if (item.string_key.empty()) {
      paths.emplace_back(std::u8string(item.value.at(0).begin(), item.value.at(0).end()));
    } else {
      values[item.string_key].push_back(item.value.empty() ? OptionValue(true) : item.value[0]);
    }
  }
  for (const auto& [name, given] : values) {
    if (given.size() > 1 && !table.find(name)->is_repeatable)
      throw InputError("--" + name + " is given twice. Keep one.");
    table.set(name, given);
  }
  return paths;
}

std::string describeOptions(std::span<const OptionGroup> groups) {
  std::ostringstream text;
  text << boostOptionsOf(groups);
  return text.str();
}

}  // namespace tsdf
