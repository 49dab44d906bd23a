#pragma once

// The fields of an options struct by name, for front ends: a command line, a config file, a
// binding.

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tsdf/errors.h"
#include "tsdf/observer.h"
#include "tsdf/options.h"

namespace tsdf {

/// A switch, a text as a user would type it, or numbers. A slice has NaN for a part left out.
using OptionValue = std::variant<bool, std::string, std::vector<double>>;

/// One field of one struct. It is valid for as long as that struct stays where it is.
struct Option {
  std::string_view name;
  /// The field's name in C++, such as "model.texel_m".
  std::string field;
  /// What the help calls its value, which is nothing for a switch.
  std::string value_name;
  std::string help;
  /// The words that it takes, if it is a choice among some.
  std::vector<std::string_view> choices{};
  char letter = 0;
  bool is_repeatable = false;

  /// Returns no value if the field has none, and several only if it is repeatable.
  std::function<std::vector<OptionValue>()> values;
  /// Throws InputError for a value that is of the wrong type or out of range.
  std::function<void(const std::vector<OptionValue>&)> assign;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

/// The options of one struct, and what was given for them.
class OptionTable {
 public:
  OptionTable(std::vector<OptionGroup> groups, GivenOptions& given)
      : groups_(std::move(groups)), given_(&given) {}

  [[nodiscard]] const std::vector<OptionGroup>& groups() const { return groups_; }
  [[nodiscard]] const GivenOptions& given() const { return *given_; }
  /// Returns null if there is no such option.
  [[nodiscard]] const Option* find(std::string_view name) const;
  /// The name that is the fewest edits away, or an empty one if none is near.
  [[nodiscard]] std::string nearestName(std::string_view name) const;

  /// Sets the field, and notes it as given. Throws InputError, which names the option and its
  /// place.
  void set(std::string_view name, const std::vector<OptionValue>& values,
           const GivenOptions::Origin& origin = {});

  /// Adds an option of the front end's own to the group of that title.
  void add(std::string_view title, Option option);

 private:
  std::vector<OptionGroup> groups_;
  GivenOptions* given_;
};

Option switchOption(std::string_view name, bool& field, const std::string& help, char letter = 0);
Option fileOption(std::string_view name, std::filesystem::path& field, const std::string& help);

/// Each throws InputError if a field is out of its range.
OptionTable tableOf(FuseOptions& options);
OptionTable tableOf(FuseToFilesOptions& options);
OptionTable tableOf(MeshOptions& options);
OptionTable tableOf(MergeOptions& options);
OptionTable tableOf(CompareOptions& options);
OptionTable tableOf(SuiteOptions& options);
OptionTable tableOf(EvaluateOptions& options);
OptionTable tableOf(ExportOptions& options);
OptionTable tableOf(RenderOptions& options);
OptionTable tableOf(DescribeOptions& options);
OptionTable tableOf(DemoOptions& options);

/// Fills in what was not given from the config file, and then from the preset. Each call of the
/// pipeline does this itself, so it is for a front end whose own options a config file may set.
void applyConfigAndPreset(OptionTable& table, RunOptions& options);

/// The error's message, with the options in it named that way.
std::string messageOf(const Error& error, Naming naming);

}  // namespace tsdf
